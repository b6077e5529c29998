//! SVG and PNG files, and `opscope render`.

use std::path::Path;
use std::process::{Command, Output};

use opscope::export;
use opscope::model::Severity;
use opscope::scene::{Marks, Palette, View};
use resvg::tiny_skia::Pixmap;
use resvg::usvg::roxmltree::Document;

use crate::models::{Sketch, relu, transformer};
use crate::scene::build;

fn render(output: &Path, options: &[&str]) -> Output {
    let model = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/samples/broadcast-fault.onnx");
    let mut command = Command::new(env!("CARGO_BIN_EXE_opscope"));
    command.env_remove("DISPLAY").args(["render", model, "-o"]).arg(output).args(options).output().unwrap()
}

fn svg_texts(svg: &str) -> Vec<String> {
    let document = Document::parse(svg).unwrap();
    document
        .descendants()
        .filter(|node| node.has_tag_name("text"))
        .filter_map(|node| node.text())
        .map(str::to_owned)
        .collect()
}

#[test]
fn names_stay_text_in_svg() {
    let mut sketch = Sketch::new();
    let x = sketch.input("</text><script>&输入\u{1}\u{ffff}", "1 4");
    relu(&mut sketch, x);
    let svg = export::svg(&build(&sketch.finish(), &View::default()), &Marks::default(), false);
    assert!(svg_texts(&svg).iter().any(|text| text.starts_with("</text><script>&输入")));
}

#[test]
fn render_writes_svg_with_the_finding() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("图.SVG");
    assert!(render(&path, &["--horizontal", "--highlight", "broadcasts"]).status.success());
    assert!(svg_texts(&std::fs::read_to_string(path).unwrap()).iter().any(|text| text.starts_with("broadcast-")));
}

#[test]
fn png_shows_the_halo_in_either_theme() {
    let scene = build(&transformer(1, Some(0)), &View::default());
    for dark in [false, true] {
        let image = Pixmap::decode_png(&export::png(&scene, &Marks::default(), dark).unwrap()).unwrap();
        let count = |color: [u8; 3]| image.data().chunks(4).filter(|pixel| pixel[..3] == color).count();
        let palette = Palette::new(dark);
        assert!(count(palette.severity(Severity::Error).0) > 500 && count(palette.background.0) > 10_000);
    }
}

#[test]
fn a_png_that_nobody_could_read_is_refused() {
    let scene = build(&transformer(150, None), &View::unfolded());
    assert!(matches!(export::png(&scene, &Marks::default(), false), Err(export::Error::TooLarge(_))));
}

#[test]
fn render_names_what_it_cannot_do_and_writes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let cases: [(&str, &[&str], &str); 3] = [
        ("a.pdf", &[], "must end in .svg or .png"),
        ("a.svg", &["--focus", "nowhere"], "no op, tensor or group named \"nowhere\""),
        ("absent/a.svg", &[], "cannot write"),
    ];
    for (name, options, message) in cases {
        let output = render(&folder.path().join(name), options);
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains(message), "{output:?}");
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
