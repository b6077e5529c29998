use std::process::Command;

use serde_json::{Value, json};

use crate::{CONVERTED, sample_path};

/// The exit status, and standard output followed by standard error.
fn run(arguments: &[&str]) -> (i32, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_opscope")).args(arguments).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn run_json(arguments: &[&str]) -> Value {
    serde_json::from_str(&run(&[arguments, &["--format", "json"]].concat()).1).unwrap()
}

#[test]
fn diff_exits_by_what_it_finds() {
    let (healthy, faulty) = (sample_path("healthy"), sample_path("broadcast-fault"));
    let (status, text) = run(&["diff", &healthy, CONVERTED]);
    assert!(status == 0 && text.starts_with("No differences found."), "{text}");
    let (status, text) = run(&["diff", &healthy, &faulty]);
    assert!(status == 1 && text.contains("Shapes first part at"), "{text}");
    assert_eq!(run(&["diff", &healthy, "missing.onnx"]).0, 2);
    let (status, text) = run(&["diff", &healthy, CONVERTED, "--input", "nobody=1x3"]);
    assert!(status == 2 && text.contains("no input \"nobody\""), "{text}");
    let report = run_json(&["diff", &healthy, &healthy, "--input", "image=2x3x64x64"]);
    assert_eq!([&report["added"], &report["removed"], &report["changed"]], [&json!([]); 3]);
}

#[test]
fn search_follows_a_message_to_its_finding() {
    let hits = run_json(&["search", &sample_path("broadcast-fault"), "Broad cast error, dim1 = 26, dim2 = 25"]);
    assert_eq!(
        (&hits["hits"][0]["name"], &hits["hits"][0]["rule"]),
        (&json!("neck/Add"), &json!("broadcast-mismatch"))
    );
}

#[test]
fn weights_scans_describes_and_saves() {
    let (model, folder) = (sample_path("broadcast-fault"), tempfile::tempdir().unwrap());
    let (status, text) = run(&["weights", &model]);
    assert!(status == 0 && text.starts_with("No NaN, infinity or value beyond float16"), "{text}");
    let name = run_json(&["search", &model, "[8,3,3,3]"])["hits"][0]["name"].as_str().unwrap().to_owned();
    assert_eq!(run_json(&["weights", &model, &name])["shape"], json!([8, 3, 3, 3]));
    let out = folder.path().join("filter.npy");
    assert_eq!(run(&["weights", &model, &name, "-o", out.to_str().unwrap()]).0, 0);
    assert_eq!(out.metadata().unwrap().len(), 128 + 8 * 27 * 4);
    assert_eq!(run(&["weights", &model, "image"]), (2, "error: this tensor is not a constant\n".into()));
}

#[test]
fn cost_is_the_same_after_conversion() {
    let total = |model: &str| run_json(&["cost", model, "--input", "image=1x3x64x64"])["total"].clone();
    let (original, converted) = (total(&sample_path("healthy")), total(CONVERTED));
    for measure in ["parameters", "multiply_accumulates"] {
        assert_eq!((&original[measure], &original[measure]["missing"]), (&converted[measure], &json!(0)));
    }
    assert!(run(&["cost", &sample_path("broadcast-fault"), "--by", "group"]).1.contains("backbone/se"));
}
