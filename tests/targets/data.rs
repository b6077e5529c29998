//! The data files hold together, and `--target` reads what users type.

use std::process::Command;

use opscope::formats::FORMATS;
use opscope::targets::{Family, Limit, Runtime, Target};

fn runtimes() -> impl Iterator<Item = &'static Runtime> {
    Family::all().flat_map(|family| &family.runtimes)
}

fn assert_reachable<When: std::fmt::Debug>(family: &Family, limits: &[Limit<When>]) {
    let formats = family.runtimes.iter().flat_map(|runtime| &runtime.formats);
    let newest = formats.flat_map(|format| Target::choices(format));
    let targets: Vec<_> = newest.flat_map(|target| target.releases().chain([target])).collect();
    for limit in limits {
        assert!(targets.iter().any(|target| limit.binds(target)), "no listed target has {limit:?}");
        assert!(limit.source.contains('/') && limit.consequence().ends_with('.'), "{limit:?}");
    }
}

#[test]
fn every_limit_has_a_source_and_a_target_that_can_be_picked() {
    for family in Family::all() {
        assert_reachable(family, &family.broadcast_target);
        assert_reachable(family, &family.reduce_axis_target);
        assert_reachable(family, &family.unsupported_op);
        assert_reachable(family, &family.rank_limit);
        assert_reachable(family, &family.precision_risk);
        assert_reachable(family, &family.converter_crash);
        assert_reachable(family, &family.version_skew);
    }
}

#[test]
fn runtimes_name_real_rules_and_are_documented() {
    let page = include_str!("../../docs/targets.md");
    for runtime in runtimes() {
        assert!(runtime.versions.is_sorted(), "{}", runtime.id);
        assert!(page.contains(&format!("`{}`", runtime.id)), "docs/targets.md lacks {}", runtime.id);
        for key in runtime.outcome.keys() {
            assert!(opscope::checks::rule(key.split(' ').next().unwrap()).is_some(), "{}: {key}", runtime.id);
        }
    }
}

#[test]
fn every_target_of_every_format_knows_what_a_bad_broadcast_does() {
    for format in FORMATS {
        assert_ne!(Target::choices(format.id).count(), 0, "{}", format.id);
        for target in Target::choices(format.id) {
            assert!(target.outcome("broadcast-mismatch", "Add").is_some(), "{target}");
        }
    }
}

#[test]
fn an_outcome_for_one_op_type_wins() {
    let target = Target::parse("mnn-hiai", "mnn").unwrap();
    let text = |op_type| target.outcome("broadcast-mismatch", op_type).unwrap().text();
    assert!(text("Eltwise").contains("wrong numbers") && text("BinaryOp").contains("Broad cast error"));
}

#[test]
fn targets_are_written_as_they_are_read() {
    for (typed, format, written) in [
        ("paddle-lite-arm@v2.13-rc", "paddle", "paddle-lite-arm@2.13"),
        ("MNN-HiAI@2.5.3", "mnn", "mnn-hiai@2.5.3"),
        ("ncnn@20230816", "ncnn", "ncnn@20230816"),
        ("tflite-gpu", "tflite", "tflite-gpu"),
    ] {
        assert_eq!(Target::parse(typed, format).unwrap().to_string(), written);
    }
}

#[test]
fn a_wrong_target_gets_the_valid_ones() {
    let error = |text| Target::parse(text, "mnn").unwrap_err().to_string();
    let valid = "the targets for this mnn model are mnn, mnn-opencl, mnn-hiai";
    assert_eq!(error("mnn-hai"), format!("there is no target `mnn-hai`; {valid}"));
    assert_eq!(error("tnn-arm"), format!("target `tnn-arm` takes tnn models; {valid}"));
    assert_eq!(error("mnn-hiai@new"), "`new` is not a version; write, for example, mnn-hiai@3.6.1");
}

#[test]
fn the_subcommand_lists_targets_and_limits() {
    let run = |words: &[&str]| Command::new(env!("CARGO_BIN_EXE_opscope")).args(words).output().unwrap();
    let listed = String::from_utf8(run(&["targets"]).stdout).unwrap();
    assert!(runtimes().all(|runtime| listed.lines().any(|line| line.starts_with(&format!("{} ", runtime.id)))));
    let limits = String::from_utf8(run(&["targets", "mnn-hiai"]).stdout).unwrap();
    assert!(limits.contains("reduce-axis-target: crashes, before 2.5.3") && limits.contains("NPUReduction.cpp"));
    assert_eq!(run(&["targets", "mnn-hai"]).status.code(), Some(2));
}
