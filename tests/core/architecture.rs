//! Modules import in one direction only. `docs/architecture.md` gives the reasons.

use std::path::{Path, PathBuf};

use regex::Regex;

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

/// Each first group of `pattern` in a module's files, with the file.
fn matches(module: &str, pattern: &str) -> Vec<(String, PathBuf)> {
    let pattern = Regex::new(pattern).unwrap();
    let in_file = |path: PathBuf| {
        let text = std::fs::read_to_string(&path).unwrap();
        pattern.captures_iter(&text).map(|found| (found[1].to_owned(), path.clone())).collect::<Vec<_>>()
    };
    sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(module)).into_iter().flat_map(in_file).collect()
}

#[test]
fn lower_layers_do_not_know_higher_ones() {
    let layers: [(&str, &[&str]); 7] = [
        ("model", &[]),
        ("layout", &["parallel"]),
        ("formats", &["model"]),
        ("shapes", &["model"]),
        ("targets", &["model"]),
        ("checks", &["model", "shapes", "targets", "weights"]),
        ("analysis", &["model", "formats", "shapes", "targets", "checks"]),
    ];
    for (module, allowed) in layers {
        for (imported, path) in matches(module, r"\bcrate::(\w+)") {
            assert!(
                imported == module || allowed.contains(&imported.as_str()),
                "{} imports {imported}",
                path.display()
            );
        }
    }
}

#[test]
fn shapes_and_checks_never_name_a_format() {
    let ids: Vec<_> = opscope::formats::FORMATS.iter().map(|format| format.id).collect();
    for module in ["shapes", "checks"] {
        assert_eq!(matches(module, &format!("\"({})\"", ids.join("|"))), []);
    }
}

#[test]
fn the_scene_does_not_touch_egui() {
    assert_eq!(matches("scene", r"\b(egui|eframe)::"), []);
}
