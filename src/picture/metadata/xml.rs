//! Changes a few values of an XML text, and leaves every other byte as it is.

use std::ops::Range;

use xmlparser::{ElementEnd, Token, Tokenizer};

/// An element or an attribute. XMP may spell one property either way.
#[derive(Clone)]
pub struct Item<'a> {
    /// With its prefix, as in `tiff:Orientation`.
    pub name: &'a str,
    /// The name of the element that it belongs to.
    pub parent: &'a str,
    /// Of an element, its text.
    pub value: &'a str,
    /// Of an attribute, with the space before it.
    pub(super) whole: Range<usize>,
    value_place: Range<usize>,
}

pub enum Change {
    Keep,
    Remove,
    Set(String),
}

/// Without its prefix.
pub fn local(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or(name)
}

/// Cameras and microscopes leave zeros and other control characters in their XML.
pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace(|letter: char| letter < ' ' && !letter.is_whitespace(), " ")
}

/// In the order in which they begin. `None` if the text is no XML.
pub fn items(text: &str) -> Option<Vec<Item<'_>>> {
    let (mut items, mut open) = (Vec::<Item>::new(), Vec::<usize>::new());
    for token in Tokenizer::from_fragment(text, declaration_end(text)..text.len()) {
        let parent = open.last().map_or("", |at| items[*at].name);
        match token.ok()? {
            Token::ElementStart { span, .. } => {
                open.push(items.len());
                let (name, whole) = (&span.as_str()[1..], span.range());
                items.push(Item { name, parent, value: "", whole, value_place: 0..0 });
            }
            Token::Attribute { local, value, span, .. } => {
                let (name, whole) = (&text[span.start()..local.end()], span.start() - 1..span.end());
                items.push(Item { name, parent, value: value.as_str(), whole, value_place: value.range() });
            }
            Token::Text { text } | Token::Cdata { text, .. } if !text.trim().is_empty() => {
                if let Some(element) = open.last().map(|at| &mut items[*at]) {
                    (element.value, element.value_place) = (text.as_str().trim(), text.range());
                }
            }
            Token::ElementEnd { end: ElementEnd::Close(_, name), .. } if name != local(parent) => {
                return None;
            }
            Token::ElementEnd { end: ElementEnd::Close(..) | ElementEnd::Empty, span } => {
                items[open.pop()?].whole.end = span.end();
            }
            _ => {}
        }
    }
    (open.is_empty() && !items.is_empty()).then_some(items)
}

/// A fragment, unlike a document, may have anything after its root, but no declaration before it.
fn declaration_end(text: &str) -> usize {
    text.find("<?xml ").and_then(|start| Some(start + text[start..].find("?>")? + 2)).unwrap_or(0)
}

/// `decide` sees nothing of what is inside a removed element. `items` are those of `text`.
pub fn edit(text: &str, items: &[Item], mut decide: impl FnMut(&Item) -> Change) -> String {
    let (mut changes, mut removed_to) = (Vec::new(), 0);
    for item in items {
        match if item.whole.start < removed_to { Change::Keep } else { decide(item) } {
            Change::Set(value) if !item.value.is_empty() => changes.push((item.value_place.clone(), value)),
            Change::Remove => {
                removed_to = item.whole.end;
                changes.push((item.whole.clone(), String::new()));
            }
            _ => {}
        }
    }
    changes.sort_by_key(|(place, _)| place.start);
    let (mut edited, mut done) = (String::new(), 0);
    for (place, new) in changes {
        edited.extend([&text[done..place.start], &new]);
        done = place.end;
    }
    edited + &text[done..]
}

/// Gives prefixes other names, where they are declared and where they are used.
#[cfg(feature = "raw")]
pub fn rename_prefixes<'a>(text: &str, new_name: impl Fn(&str) -> Option<&'a str>) -> String {
    let (mut renamed, mut done) = (String::new(), 0);
    for token in Tokenizer::from_fragment(text, declaration_end(text)..text.len()).flatten() {
        let old = match token {
            Token::Attribute { prefix, local, .. } if prefix == "xmlns" => local,
            Token::Attribute { prefix, .. }
            | Token::ElementStart { prefix, .. }
            | Token::ElementEnd { end: ElementEnd::Close(prefix, _), .. } => prefix,
            _ => continue,
        };
        if let Some(new) = new_name(&old) {
            renamed.extend([&text[done..old.start()], new]);
            done = old.end();
        }
    }
    renamed + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn properties_change_in_each_of_their_spellings() {
        let xml = r#"<?xml version="1.0"?><d a:b="1" x:v = '2>' ax:v="3"><x:w><a:b>1</a:b></x:w><x:z k="1"/><a:b> 1 </a:b></d> "#;
        let edited = edit(xml, &items(xml).unwrap(), |item| match item.name {
            "a:b" => Change::Set(format!("{}{}", item.parent, item.value)),
            name if name.starts_with("x:") => Change::Remove,
            _ => Change::Keep,
        });
        assert_eq!(edited, r#"<?xml version="1.0"?><d a:b="d1" ax:v="3"><a:b>d1</a:b></d> "#);
        assert!(["", "<a>", "</a>", "<a></b>", "<a b=1/>"].iter().all(|broken| items(broken).is_none()));
    }
}
