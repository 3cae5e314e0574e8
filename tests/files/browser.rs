//! Headless Chromium, driven through the DevTools protocol on a pair of pipes.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

pub struct Browser {
    child: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    has_loaded: bool,
}

impl Browser {
    pub fn start(sandbox: &Sandbox) -> Self {
        let line = "exec chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
                    --user-data-dir=profile --window-size=900,700 --remote-debugging-pipe 3<&0 4>&1 >/dev/null 2>&1";
        let mut shell = sandbox.command("sh", "-c");
        let mut child = shell.arg(line).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        let mut browser = Self { child, replies, session: None, has_loaded: false };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        let mut attached =
            browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}));
        browser.session = Some(attached["sessionId"].take());
        browser.call("Page.enable", json!({}));
        browser.call("Runtime.enable", json!({}));
        browser
    }

    /// An error in any of the page's scripts fails the test.
    fn next_message(&mut self) -> Value {
        let mut bytes = Vec::new();
        self.replies.read_until(0, &mut bytes).unwrap();
        let message: Value =
            serde_json::from_slice(bytes.strip_suffix(&[0]).expect("Chromium has ended")).unwrap();
        assert!(message["error"].is_null() && message["method"] != "Runtime.exceptionThrown", "{message}");
        self.has_loaded |= message["method"] == "Page.loadEventFired";
        message
    }

    pub fn call(&mut self, method: &str, parameters: Value) -> Value {
        let mut request = json!({"id": 1, "method": method, "params": parameters});
        self.session.iter().for_each(|session| request["sessionId"] = session.clone());
        write!(self.child.stdin.as_ref().unwrap(), "{request}\0").unwrap();
        std::iter::repeat_with(|| self.next_message()).find(|message| message["id"] == 1).unwrap()["result"]
            .take()
    }

    pub fn open(&mut self, page: &Path) {
        self.has_loaded = false;
        self.call("Page.navigate", json!({"url": format!("file://{}", page.display())}));
        while !self.has_loaded {
            self.next_message();
        }
    }

    /// The value of a script, once the page has drawn all that it had to. `$` finds an element.
    pub fn eval(&mut self, script: &str) -> Value {
        let expression = format!(
            "(async ($) => {{
                do await new Promise(requestAnimationFrame); while ($('main').ariaBusy === 'true');
                return {script};
            }})((selector) => document.querySelector(selector))"
        );
        let mut reply = self.call(
            "Runtime.evaluate",
            json!({"expression": expression, "awaitPromise": true, "returnByValue": true}),
        );
        assert!(reply["exceptionDetails"].is_null(), "{reply}");
        reply["result"]["value"].take()
    }

    pub fn press(&mut self, key: &str) {
        for kind in ["keyDown", "keyUp"] {
            self.call("Input.dispatchKeyEvent", json!({"type": kind, "key": key}));
        }
    }

    /// Puts fingers down at `from`, moves them to `to`, and lifts them.
    pub fn swipe(&mut self, from: &[[u32; 2]], to: &[[u32; 2]]) {
        for (kind, fingers) in [("touchStart", from), ("touchMove", to), ("touchEnd", &[])] {
            let points: Vec<_> =
                (0..).zip(fingers).map(|(id, [x, y])| json!({"id": id, "x": x, "y": y})).collect();
            self.call("Input.dispatchTouchEvent", json!({"type": kind, "touchPoints": points}));
        }
    }
}

impl Drop for Browser {
    /// Chromium ends when its pipe closes.
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        let _ = self.child.wait();
    }
}
