//! Video files, made and read by the real ffmpeg.

use serde_json::{Value, json};

use crate::sandbox::{D4R, FAST, Run, Sandbox};

const NOISY: &str = "-f lavfi -i testsrc2=64x48:rate=25:duration=0.8,noise=alls=20:allf=t";
const SOUND: &str = "-f lavfi -i sine=duration=0.8";
const UNEVEN: &str = "-vf settb=1/30000,setpts=N*1000+N*N*30 -fps_mode passthrough -enc_time_base:v 1/30000";
const LOOKS: [&str; 9] = [
    "codec_name",
    "pix_fmt",
    "sample_aspect_ratio",
    "color_range",
    "color_space",
    "color_transfer",
    "color_primaries",
    "chroma_location",
    "nb_read_frames",
];

impl Sandbox {
    fn ffmpeg(&self, line: &str) -> Run {
        Run::of(&mut self.command("ffmpeg", &format!("-v error -nostdin -y {line}"))).ends(0, &[])
    }

    fn probe(&self, name: &str) -> Value {
        let line = "-v error -of json -count_frames -show_streams -show_format -show_chapters -show_frames";
        serde_json::from_slice(&Run::of(self.command("ffprobe", line).arg(name)).ends(0, &[]).stdout).unwrap()
    }

    /// As a player shows them.
    fn frames(&self, name: &str, pixel_format: &str) -> Vec<u8> {
        self.ffmpeg(&format!("-i {name} -fps_mode passthrough -pix_fmt {pixel_format} -f rawvideo -")).stdout
    }

    fn sound(&self, name: &str) -> Vec<u8> {
        self.ffmpeg(&format!("-i {name} -map 0:a -c copy -f md5 -")).stdout
    }
}

fn of_frames(probed: &Value, kind: &str, field: &str) -> Vec<Value> {
    let frames = probed["frames"].as_array().unwrap().iter();
    frames.filter(|frame| frame["media_type"] == kind).map(|frame| frame[field].clone()).collect()
}

fn rms(one: &[u8], other: &[u8]) -> f64 {
    assert_eq!(one.len(), other.len());
    let squares = one.iter().zip(other).map(|(one, other)| f64::from(one.abs_diff(*other)).powi(2));
    (squares.sum::<f64>() / one.len() as f64).sqrt()
}

#[test]
#[ignore = "needs ffmpeg"]
fn each_container_keeps_times_sound_and_looks() {
    let sandbox = Sandbox::new();
    let tags = "-color_primaries bt2020 -color_trc arib-std-b67 -colorspace bt2020nc -color_range tv";
    for (name, options) in [
        ("a.mp4", format!("{UNEVEN} -pix_fmt yuv420p -colorspace bt709 -aspect 16:9")),
        ("b.mov", format!("-c:v libx265 -pix_fmt yuv420p10le {tags} -chroma_sample_location topleft")),
        ("c.mkv", format!("{UNEVEN} -c:v libx264 -pix_fmt yuvj422p -c:a flac")),
        ("d.webm", format!("{UNEVEN} -c:v libvpx-vp9 -pix_fmt yuv420p10le -crf 10 -b:v 0 {tags}")),
        ("e.mov", "-c:v prores_ks -pix_fmt yuv422p10le -c:a pcm_s16le".into()),
        ("f.mp4", "-vf setfield=bff -flags +ildct+ilme -pix_fmt yuv420p".into()),
    ] {
        sandbox.ffmpeg(&format!("{NOISY} {SOUND} {options} {name}"));
        let result = format!("clean-{name}");
        let run = sandbox.denoise(&format!("{name} {result} --json")).ends(0, &[]);
        assert_eq!(
            (&run.json_lines()[0]["frames"], &run.json_lines()[0]["warnings"]),
            (&json!(20), &json!([]))
        );
        let [before, after] = [name, &result].map(|name| sandbox.probe(name));
        for field in LOOKS {
            assert_eq!(before["streams"][0][field], after["streams"][0][field], "{name}: {field}");
        }
        for field in ["pts_time", "interlaced_frame", "top_field_first"] {
            assert_eq!(
                of_frames(&before, "video", field),
                of_frames(&after, "video", field),
                "{name}: {field}"
            );
        }
        // ffmpeg 5 forgets Opus's delay of 6.5 ms.
        let [was, is] = [before, after]
            .map(|file| of_frames(&file, "audio", "pts_time")[0].as_str().unwrap().parse::<f64>().unwrap());
        assert!((was - is).abs() < 0.007, "{name}: {was}, {is}");
        assert_eq!(sandbox.sound(name), sandbox.sound(&result), "{name}");
        let change = rms(&sandbox.frames(name, "gray"), &sandbox.frames(&result, "gray"));
        assert!((2.0..16.0).contains(&change), "{name}: {change}");
    }
}

/// Too few such frames fit into what ffmpeg reads ahead for it to guess their rate.
#[test]
#[ignore = "needs ffmpeg"]
fn large_frames_keep_their_level_and_the_last_one_its_length() {
    let sandbox = Sandbox::new();
    let frames = "-f lavfi -i color=gray:1920x1080:rate=30 -frames:v 4 -video_track_timescale 90000";
    let late_start = "-vf setpts=PTS+gt(N\\,0) -fps_mode passthrough";
    for (name, options) in [("a.mp4", ""), ("b.mp4", late_start), ("c.mov", "-c:v libx265")] {
        sandbox.ffmpeg(&format!("{frames} {options} -pix_fmt yuv420p {name}"));
        let result = format!("clean-{name}");
        sandbox.denoise(&format!("{name} {result} --strength 0")).ends(0, &[]);
        let [before, after] = [name, &result].map(|name| sandbox.probe(name));
        assert_eq!(of_frames(&before, "video", "pts"), of_frames(&after, "video", "pts"), "{name}");
        assert_eq!(before["streams"][0]["level"], after["streams"][0]["level"], "{name}");
        let [was, is] = [before, after]
            .map(|file| file["streams"][0]["duration"].as_str().unwrap().parse::<f64>().unwrap());
        assert!((was - is).abs() < 0.001, "{name}: {was}, {is}");
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn tapes_discs_and_broadcasts_start_at_zero_and_stay_in_step() {
    let sandbox = Sandbox::new();
    for (name, options, flags, frames) in [
        ("a.vob", "-f vob", "", 20),
        ("b.m2t", "-f mpegts -output_ts_offset 30000", "", 20),
        ("c.ts", "-output_ts_offset 30000", "--duration 0.39", 10),
        ("d.ts", "-output_ts_offset 95442", "", 20), // its clock turns over within the clip
    ] {
        sandbox.ffmpeg(&format!("{NOISY} {SOUND} {options} {name}"));
        sandbox.denoise(&format!("{name} {name}.mkv --strength 0 {flags}")).ends(0, &[]);
        let [before, after] = [name, &format!("{name}.mkv")].map(|name| sandbox.probe(name));
        let [was, is] = [&before, &after].map(|file| {
            let start =
                |stream: usize| file["streams"][stream]["start_time"].as_str().unwrap().parse::<f64>();
            [0, 1].map(|stream| start(stream).unwrap())
        });
        assert!((is[0] - is[1] - (was[0] - was[1])).abs() < 0.002, "{name}: {was:?}, {is:?}");
        assert!(is[0].min(is[1]).abs() < 0.002, "{name}: {is:?}");
        assert_eq!(of_frames(&after, "video", "pts").len(), frames, "{name}");
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn lossless_stays_lossless() {
    let sandbox = Sandbox::new();
    for (name, codec, pixel_format, result) in [
        ("a.mkv", "ffv1", "yuv420p10le", "a2.mkv"),
        ("b.avi", "ffv1", "bgr0", "b2.mkv"),
        ("c.mp4", "libx264 -qp 0", "yuv420p", "c2.webm"),
        ("d.mov", "qtrle", "rgb24", "d2.mov"),
        ("e.mkv", "ffv1", "gray12le", "e2.mkv"),
    ] {
        sandbox.ffmpeg(&format!("{NOISY} -c:v {codec} -pix_fmt {pixel_format} {name}"));
        sandbox.denoise(&format!("{name} {result} --strength 0")).ends(0, &[]);
        let compared = if pixel_format == "bgr0" { "rgb24" } else { pixel_format };
        let [before, after] = [name, result].map(|name| sandbox.frames(name, compared));
        assert_eq!(rms(&before, &after), 0.0, "{name}");
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn subtitles_chapters_tags_and_hdr_are_kept_and_strip_drops_the_place() {
    let sandbox = Sandbox::new();
    sandbox.put("words.srt", "1\n00:00:00,100 --> 00:00:00,500\nHello\n");
    sandbox.put("tags.txt", ";FFMETADATA1\ntitle=Trip\nlocation=+48.85+002.29/\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=5\ntitle=One\n");
    let hdr =
        "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,1):max-cll=900,300";
    sandbox.ffmpeg(&format!(
        "{NOISY} {SOUND} -i words.srt -i tags.txt -map 0 -map 1 -map 2 -map_metadata 3 -c:s mov_text \
         -metadata:s:a language=fra -c:v libx265 -pix_fmt yuv420p10le -x265-params {hdr} a.mp4"
    ));
    for (result, subtitles) in [("b.mp4", "mov_text"), ("b.mkv", "subrip")] {
        sandbox.d4r(&format!("upscale a.mp4 {result} {FAST}")).ends(0, &["128x96, faithful"]);
        let after = sandbox.probe(result);
        assert_eq!(
            (&after["streams"][2]["codec_name"], &after["streams"][1]["tags"]["language"]),
            (&json!(subtitles), &json!("fra"))
        );
        assert_eq!(
            (&after["chapters"][0]["tags"]["title"], &after["format"]["tags"]["title"]),
            (&json!("One"), &json!("Trip"))
        );
        for kept in ["48.85", "\"max_content\":900", "13250/50000"] {
            assert!(after.to_string().contains(kept), "{result}: {kept}");
        }
    }
    sandbox.denoise("a.mp4 c.mp4 --strip").ends(0, &[]);
    assert!(!sandbox.probe("c.mp4").to_string().contains("48.85"));
    sandbox.ffmpeg("-i a.mp4 -map 0:v -map 0:s -c copy -metadata:s:s handler_name=DJI.Subtitle drone.mp4");
    sandbox.denoise("drone.mp4 d.mp4 --strip").ends(0, &[]);
    assert!(!sandbox.probe("d.mp4").to_string().contains("mov_text"));
    sandbox.denoise("a.mp4 c.webm").ends(1, &["a.mp4", "cannot hold its aac sound", ".mkv"]);
}

#[test]
#[ignore = "needs ffmpeg and ExifTool"]
fn a_turned_video_stays_turned_and_a_crop_counts_upright() {
    let sandbox = Sandbox::new();
    sandbox.ffmpeg(&format!("{NOISY} -qp 0 -pix_fmt yuv420p a.mp4"));
    sandbox.set_tags("a.mp4", "-Rotation=90");
    sandbox.denoise("a.mp4 b.mp4 --strength 0").ends(0, &[]);
    assert_eq!(sandbox.probe("b.mp4")["streams"][0]["width"], 64);
    sandbox.denoise("a.mp4 b.mkv --strength 0").ends(0, &[]);
    for result in ["b.mp4", "b.mkv"] {
        assert!(sandbox.frames("a.mp4", "yuv420p") == sandbox.frames(result, "yuv420p"), "{result}");
    }
    sandbox.denoise("a.mp4 c.mp4 --strength 0 --crop 48x16+0+48").ends(0, &[]);
    assert!(
        sandbox.frames("c.mp4", "yuv420p")[..48 * 16] == sandbox.frames("a.mp4", "yuv420p")[48 * 48..48 * 64]
    );
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_part_is_taken_with_its_sound_and_another_encoder() {
    let sandbox = Sandbox::new();
    sandbox.ffmpeg(&format!("{NOISY} {SOUND} -c:v ffv1 -c:a pcm_s16le -pix_fmt yuv420p a.mkv"));
    sandbox.denoise("a.mkv b.mkv --start 0.2 --duration 0.4 --strength 0").ends(0, &[]);
    assert!(sandbox.frames("b.mkv", "gray") == sandbox.frames("a.mkv", "gray")[5 * 64 * 48..15 * 64 * 48]);
    let after = sandbox.probe("b.mkv");
    assert_eq!(of_frames(&after, "video", "pts_time")[0], "0.000000");
    assert!((16..=18).contains(&of_frames(&after, "audio", "pts_time").len()));
    sandbox.denoise("a.mkv c.mkv --encoder libx265 --video-quality 40").ends(0, &[]);
    assert_eq!(sandbox.probe("c.mkv")["streams"][0]["codec_name"], "hevc");
    sandbox.denoise("a.mkv c.mkv --video-quality 20 --crop 33x21+2+2").ends(0, &[]);
    assert_eq!(sandbox.probe("c.mkv")["streams"][0]["width"], 33);
    sandbox.denoise("a.mkv d.mkv --encoder absent").ends(1, &["lacks absent", "--encoder"]);
    sandbox.denoise("a.mkv d.mkv --start 9").ends(1, &["--start is beyond its end"]);
    sandbox.denoise("a.mkv d.mkv --duration 0").ends(2, &["--duration is 0"]);
    sandbox.denoise("a.mkv d.png").ends(1, &[".mp4"]);
    sandbox.denoise("@png/rgb8.png d.mp4").ends(1, &["only a video"]);
    assert_eq!(sandbox.files(""), ["a.mkv", "b.mkv", "c.mkv"]);
}

#[test]
#[ignore = "needs ffmpeg"]
fn folders_resume_and_only_own_results_are_replaced() {
    let sandbox = Sandbox::with_pictures(1);
    for name in ["-a:b%d.mp4", "c.avi"] {
        sandbox.ffmpeg(&format!("{NOISY} -pix_fmt yuv420p file:in/{name}"));
    }
    sandbox.denoise("in out --format jpeg").ends(0, &["denoised 3"]);
    assert_eq!(sandbox.files("out"), ["-a:b%d.mp4", "00.jpg", "c.mkv"]);
    sandbox.denoise("in out --format jpeg").ends(0, &["skipped 3 finished"]);
    sandbox.denoise("in out --format jpeg --strength 0.5").ends(0, &["denoised 3"]);
    sandbox.ffmpeg("-i out/c.mkv -c copy edited.mkv");
    sandbox.denoise("in/c.avi edited.mkv").ends(2, &["--overwrite"]);
    sandbox.denoise("in/c.avi edited.mkv --overwrite").ends(0, &[]);
}

#[test]
fn without_ffmpeg_a_stray_video_is_skipped_and_a_named_one_fails() {
    let sandbox = Sandbox::with_pictures(1);
    sandbox.copy_fault("pictures/movie.mp4", "in/movie.mp4");
    let run = |line: &str| Run::of(sandbox.command(D4R, &format!("denoise {line} {FAST}")).env("PATH", ""));
    run("in out --overwrite").ends(0, &["movie.mp4: skipped", "ffmpeg.org"]);
    run("in/movie.mp4 clean.mp4").ends(1, &["movie.mp4", "ffmpeg.org"]);
    assert_eq!(sandbox.files("out"), ["00.png"]);
    sandbox.d4r(&format!("eval in --sigma 10 {FAST}")).ends(0, &[]);
}

#[test]
#[ignore = "needs ffmpeg"]
fn what_is_cut_short_or_only_poses_as_a_video_gives_no_file() {
    let sandbox = Sandbox::new();
    for (name, options) in [("a.mkv", ""), ("b.mp4", "-movflags +faststart"), ("c.mp4", "")] {
        sandbox.ffmpeg(&format!("{NOISY} -pix_fmt yuv420p -g 1 {options} {name}"));
        let whole = sandbox.bytes(name);
        sandbox.put(&format!("cut-{name}"), &whole[..whole.len() / 2]);
        let cause = if name == "c.mp4" { "damaged" } else { "cut short" };
        sandbox.denoise(&format!("cut-{name} out.mkv")).ends(1, &[name, cause]);
    }
    sandbox.put("list.mp4", "ffconcat version 1.0\nfile a.mkv\n");
    sandbox.denoise("list.mp4 out.mkv").ends(1, &["list.mp4", "no video"]);
    sandbox.ffmpeg(&format!("{NOISY} -c:v qtrle -pix_fmt argb clear.mov"));
    sandbox.denoise("clear.mov out.mkv").ends(1, &["transparency"]);
    sandbox.shell(&format!("ulimit -f 4; $D4R denoise a.mkv out.mkv {FAST}")).ends(1, &["ffmpeg failed"]);
    assert!(sandbox.files("").iter().all(|name| !name.contains("out") && !name.contains("part")));
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs ffmpeg"]
fn a_stop_leaves_no_program_and_no_file() {
    let sandbox = Sandbox::new();
    sandbox.ffmpeg("-f lavfi -i testsrc2=320x240:duration=60 -preset ultrafast -qp 0 -pix_fmt yuv420p a.mp4");
    let script = format!(
        "$D4R denoise a.mp4 out.mkv {FAST} & run=$!
         until [ -n \"$(find . -name '*.part' -size +0)\" ] || ! kill -0 $run; do sleep 0.05; done
         children=$(cat /proc/$run/task/*/children); kill $run; wait $run
         echo $? $(echo $children | wc -w); for child in $children; do ls -d /proc/$child 2>/dev/null; done; true"
    );
    assert_eq!(sandbox.shell(&script).ends(0, &[]).text(), "143 2\n");
    assert_eq!(sandbox.files(""), ["a.mp4"]);
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_y4m_file_becomes_a_video_file_with_the_same_frames() {
    let sandbox = Sandbox::new();
    sandbox.ffmpeg(&format!("{NOISY} -pix_fmt yuv420p in.y4m"));
    for output in ["out.y4m", "out.mp4"] {
        sandbox.denoise(&format!("in.y4m {output}")).ends(0, &["with neighbours"]);
    }
    assert!(sandbox.frames("out.mp4", "yuv420p") == sandbox.frames("out.y4m", "yuv420p"));
}
