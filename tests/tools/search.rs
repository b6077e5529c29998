use opscope::analysis::Analysis;
use opscope::model::{Binary, Call, Semantics};
use opscope::search::{Found, Index, Results};
use proptest::prelude::*;

use crate::sample;
use crate::sketch::analyse;

fn search(analysis: &Analysis, text: &str) -> Results {
    Index::new(analysis).search(analysis, text)
}

fn names(analysis: &Analysis, text: &str) -> Vec<String> {
    search(analysis, text).hits.iter().map(|hit| hit.found.name(analysis).into_owned()).collect()
}

#[test]
fn every_word_must_match_whatever_its_case() {
    let analysis = sample("broadcast-fault");
    assert_eq!(names(&analysis, "RELU stage2"), ["backbone/stage2/Relu"]);
    assert_eq!(search(&analysis, "relu nowhere").advice().unwrap(), "Nothing matches.");
    assert!(names(&analysis, "  ").is_empty());
}

#[test]
fn a_number_finds_that_op_first() {
    let analysis = sample("broadcast-fault");
    assert_eq!(names(&analysis, "#13"), ["neck/Resize"]);
    assert_eq!(names(&analysis, "13")[0], "neck/Resize");
}

#[test]
fn a_shape_is_found_in_any_spelling_and_only_by_whole_sizes() {
    let analysis = sample("broadcast-fault");
    for spelling in ["1x16x26x40", "[1, 16, 26, 40]", "(1,16,26,40)", "1 × 16 × 26 × 40", "26x40"] {
        assert_eq!(names(&analysis, spelling), ["neck/Resize"], "{spelling}");
    }
    for miss in ["6x40", "26x4", "[26, 40]"] {
        assert!(names(&analysis, miss).is_empty(), "{miss}");
    }
}

#[test]
fn an_attribute_match_says_what_matched() {
    let analysis = sample("broadcast-fault");
    let hits = search(&analysis, "strides = [2, 2]").hits;
    assert_eq!(hits.len(), 3);
    assert_eq!(hits[0].reason(&analysis), "#0  strides = [2, 2]");
    assert_eq!(names(&analysis, "axes=2,3"), ["backbone/se/ReduceMean"]);
}

#[test]
fn tensors_in_subgraphs_are_found_by_names_in_any_script() {
    let (analysis, inner) = analyse(&[], |sketch| {
        let (x, mut inner) = (sketch.input("x", "2 3"), None);
        let graph = sketch.subgraph(|body| *inner.insert(body.reshape(x, &[6])));
        sketch.builder.tensor_mut(inner.unwrap()).name = "特征/Äußere".into();
        sketch.control(&[], &[graph], Semantics::Call(Call { graph, arguments: Vec::new() }));
        inner.unwrap()
    });
    assert_eq!(search(&analysis, "特征/äuß").hits[0].found, Found::Tensor(inner));
}

#[test]
fn a_message_lands_by_each_kind_of_clue() {
    let analysis = sample("broadcast-fault");
    for (message, op) in [
        (
            "Non-zero status code returned while running Conv node. Name:'neck/top/Conv' Status Message: x",
            "neck/top/Conv",
        ),
        ("Compute Shape Error for backbone/se/Mul.", "backbone/se/Mul"),
        ("ERROR: Node number 13 (RESIZE) failed to prepare.", "neck/Resize"),
        ("But received X = [1, 24, 13, 20] and Y = {1,24,1,1}", "backbone/se/Mul"),
        ("Broad cast error, dim1 = 26, dim2 = 25", "neck/Add"),
        ("Segmentation fault (core dumped)", "neck/Add"),
    ] {
        assert_eq!(names(&analysis, message).first().map(String::as_str), Some(op), "{message}");
    }
}

#[test]
fn the_sizes_in_a_message_choose_between_two_faults() {
    let (analysis, ()) = analyse(&[], |sketch| {
        for (left, right) in [("1 7", "1 9"), ("1 30", "1 31")] {
            let (a, b) = (sketch.input(left, left), sketch.input(right, right));
            sketch.binary("Add", Binary::Add, a, b);
        }
    });
    let hits = search(&analysis, "ops.h:7 Attempting to broadcast an axis by a dimension other than 1. 30 by 31").hits;
    assert_eq!(hits[0].found.name(&analysis), "block/Add_1");
    assert_eq!(analysis.findings[hits[0].finding.unwrap()].rule.name, "broadcast-mismatch");
}

#[test]
fn a_message_that_no_finding_explains_names_its_rule() {
    let results = search(&sample("healthy"), "Broad cast error, dim1 = 26, dim2 = 25");
    assert!(results.is_message && results.advice().unwrap().contains("broadcast-mismatch"));
}

#[test]
fn one_operand_with_open_sizes_does_not_account_for_two_shapes() {
    let message = "error: X = [1, 32, 8, 8] and Y = [1, 32, 1, 1] cannot broadcast";
    assert_eq!(names(&sample("healthy"), message)[..2], ["block1/se/Mul", "block2/se/Mul"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_hit_of_any_text_can_be_described(text in "(error |node |[a-cx0-3#=,.'\\[\\]( /×İ特-]){0,24}") {
        let analysis = sample("broadcast-fault");
        for hit in search(&analysis, &text).hits {
            prop_assert!(!hit.reason(&analysis).is_empty());
        }
    }
}
