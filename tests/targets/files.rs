//! Limits against what the readers make of real files.

use std::path::Path;
use std::sync::Arc;

use opscope::model::{Model, Severity};

use crate::{analyse, fires, silent};

fn open(name: &str) -> Arc<Model> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/targets").join(name);
    let mut model = opscope::formats::load(&path).unwrap();
    model.path = name.into();
    Arc::new(model)
}

#[test]
fn conv1d_kills_opt_in_two_ways() {
    let model = open("conv1d.pdmodel");
    fires("converter-crash__unchosen", &model, "");
    fires("converter-crash__filter", &model, "paddle-lite-arm@2.13");
    fires("converter-crash__output", &model, "paddle-lite-arm@2.9");
    silent(&model, "paddle-lite-x86");
    silent(&model, "paddle");
}

#[test]
fn choosing_the_target_of_a_note_gives_the_full_finding() {
    let model = open("conv1d.pdmodel");
    let notes = analyse(&model, "").findings;
    assert_eq!(notes.len(), 4);
    for note in notes {
        let chosen = analyse(&model, &note.target.unwrap().to_string());
        let full = chosen.findings_at(note.op.unwrap()).next().unwrap();
        assert_eq!((note.severity, full.severity, full.rule.name), (Severity::Note, Severity::Error, note.rule.name));
        assert!(chosen.findings.iter().all(|finding| finding.target.is_none()));
    }
}

#[test]
fn the_default_target_is_the_release_that_wrote_the_file() {
    let model = open("gate-first-1.6.pdmodel");
    fires("broadcast-target__gate_first", &model, "");
    silent(&model, "paddle@1.7");
}

#[test]
fn tflite() {
    fires("version-skew__op_version", &open("op-version-18.tflite"), "");
    let model = open("matrix-operand.tflite");
    fires("broadcast-target__ranks", &model, "tflite-gpu");
    silent(&model, "");
    silent(&model, "tflite-nnapi");
}

#[test]
fn ncnn() {
    let model = open("old-reduction.param");
    fires("version-skew__old_reduction", &model, "");
    silent(&model, "ncnn@20211208");
    fires("unsupported-op__leftover", &open("leftover.param"), "");
}
