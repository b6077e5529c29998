//! The program, run as a user runs it.

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

const HEALTHY: &str = "assets/samples/healthy.onnx";
const BROADCAST_FAULT: &str = "assets/samples/broadcast-fault.onnx";

fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_opscope"));
    command.args(arguments).current_dir(env!("CARGO_MANIFEST_DIR"));
    command
}

/// Exit status, standard output, standard error.
fn run(arguments: &[&str]) -> (i32, String, String) {
    let output = command(arguments).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

fn json(arguments: &[&str]) -> Value {
    serde_json::from_str(&run(arguments).1).unwrap()
}

fn sample_bytes() -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(HEALTHY)).unwrap()
}

#[test]
fn the_exit_status_says_what_was_found() {
    assert_eq!(run(&["check", HEALTHY, "--deny", "warnings"]).0, 0);
    assert_eq!(run(&["check", BROADCAST_FAULT]).0, 1);
    assert_eq!(run(&["check", BROADCAST_FAULT, "--allow", "broadcast-mismatch"]).0, 0);
    assert_eq!(run(&["check", "assets/samples/reduce-axis-fault.onnx", "--deny", "warnings"]).0, 1);
    assert_eq!(run(&["check", HEALTHY, "--allow", "no-such-rule"]).0, 2);
}

#[test]
fn many_files_end_with_one_summary_and_a_bad_one_does_not_stop_the_rest() {
    let (status, out, err) = run(&["check", "Cargo.toml", HEALTHY, BROADCAST_FAULT]);
    assert_eq!(status, 2);
    assert!(err.contains("Cargo.toml: is not a model"), "{err}");
    assert!(out.starts_with("error[broadcast-mismatch]") || out.contains("\nerror[broadcast-mismatch]"), "{out}");
    assert!(out.lines().last().unwrap().contains("in 2 models"), "{out}");
}

#[test]
fn json_is_written_even_if_no_file_gives_a_graph() {
    let (status, out, _) = run(&["check", "--format", "json", "Cargo.toml"]);
    let report: serde_json::Value = serde_json::from_str(&out).unwrap();
    assert!(status == 2 && report["models"][0]["error"].as_str().unwrap().contains("is not a model"), "{out}");
}

#[test]
fn unchecked_ops_come_with_their_cause_and_remedy() {
    let odd = "tests/fixtures/window/odd.onnx";
    let (_, out, _) = run(&["check", odd]);
    assert!(out.contains("2 ops could not be checked. There is no shape rule for Mystery"), "{out}");
    assert!(out.contains("gives no shape for \"shapeless\"") && out.contains("--input shapeless="), "{out}");
    let report = json(&["check", "--format", "json", odd, "--input", "shapeless=2"]);
    assert_eq!(report["models"][0]["gaps"].as_array().unwrap().len(), 2, "{report}");
}

#[test]
fn findings_as_json_name_the_rule_and_the_op() {
    let finding = &json(&["check", "--format", "json", BROADCAST_FAULT])["models"][0]["findings"][0];
    assert_eq!((finding["rule"].as_str(), finding["severity"].as_str()), (Some("broadcast-mismatch"), Some("error")));
    assert!(finding["help"].as_str().unwrap().contains("nearest are 96 and 104"), "{finding}");
    assert!(finding["op"].is_string() && finding["outputs"][0].is_string());
}

#[test]
fn input_sizes_reach_the_outputs() {
    let declared = &json(&["dump", HEALTHY])["graphs"][0];
    let (input, output) = (declared["inputs"][0].as_str().unwrap(), declared["outputs"][0].as_str().unwrap());
    let symbol = declared["tensors"][input]["shape"][0].as_str().unwrap();
    assert_eq!(
        json(&["dump", "--input", &format!("{input}=5x3x64x96"), HEALTHY])["graphs"][0]["tensors"][output]["shape"][0],
        5
    );
    assert_eq!(
        json(&["dump", HEALTHY, "--dim", &format!("{symbol}=7")])["graphs"][0]["tensors"][output]["shape"][0],
        7
    );

    let (status, _, err) = run(&["dump", HEALTHY, "--input", "imgae=1x3"]);
    assert_eq!(status, 2);
    assert!(err.contains(&format!("the inputs are {input}")), "{err}");
}

#[test]
fn a_model_is_found_by_content_and_by_its_folder() {
    let folder = tempfile::Builder::new().prefix("模型 ").tempdir().unwrap();
    let path = folder.path().join("网络.DAT");
    std::fs::write(&path, sample_bytes()).unwrap();
    let expected = json(&["dump", HEALTHY]);
    assert_eq!(json(&["dump", path.to_str().unwrap()]), expected);
    assert_eq!(json(&["dump", folder.path().to_str().unwrap()]), expected);
}

#[test]
fn the_usual_mix_ups_are_named() {
    let tar = [&[0; 257][..], b"ustar"].concat();
    let cases: [(&[u8], &str); 8] = [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
        (b"\xef\xbb\xbf\r\n<!DOCTYPE html><html>", "web page"),
        (b"PK\x03\x04 model/data.pkl", "PyTorch checkpoint"),
        (b"PK\x03\x04 model.onnx", "zip archive"),
        (&tar, "tar archive"),
        (b"GGUF\x03\0\0\0", "GGUF"),
        (b"\x40\0\0\0\0\0\0\0{\"weight\":", "safetensors"),
    ];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.onnx");
    for (bytes, cause) in cases {
        std::fs::write(&path, bytes).unwrap();
        let (status, out, err) = run(&["check", path.to_str().unwrap()]);
        assert_eq!((status, out.as_str()), (2, ""));
        assert!(err.contains("model.onnx") && err.contains(cause), "{err}");
    }
}

#[test]
fn a_file_past_the_limit_on_ops_is_refused_unread() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.param");
    std::fs::write(&path, "7767517\n1 1\n".to_owned() + &"Noop a 0 0\n".repeat(opscope::model::MAX_OPS + 1)).unwrap();
    let (status, _, err) = run(&["check", path.to_str().unwrap()]);
    assert_eq!(status, 2);
    assert!(err.contains("more than 1000000 ops"), "{err}");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    for subcommand in ["dump", "check"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = command(&[subcommand, HEALTHY]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0));
    }
}

#[test]
fn every_rule_is_listed_and_explained() {
    let listed = run(&["explain"]).1;
    assert_eq!(listed.lines().count(), opscope::checks::RULES.len());
    assert!(run(&["explain", "reduce-keepdims"]).1.contains("Fix: Keep the reduced axis"));
}
