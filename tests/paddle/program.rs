//! ProgramDesc: its blocks, its versions and both layouts of its weights.

use opscope::model::Version;

use super::*;

#[test]
fn sub_blocks_become_graphs_and_a_loop_gives_new_tensors() {
    let analysis = open(fixture("branches/model.pdmodel"));
    let model = &analysis.model;
    assert_eq!((model.format, model.writer_version, model.graphs.len()), ("paddle", Some(Version(2, 6, 2)), 4));
    assert_eq!(output_types(&analysis), ["float32 [batch, 5]"]);
    assert_eq!(type_of(&analysis, tensor(model, "linear_3.tmp_1")), "float32 [batch, 24]");

    let looped = op(model, "while");
    let after = model.main().ops.iter().map(|&id| &model[id]).rfind(|op| op.title() == "matmul_v2").unwrap();
    assert!(looped.output_tensors().any(|output| Some(output) == after.input(0)));
    assert!(looped.output_tensors().all(|output| !looped.input_tensors().any(|input| input == output)));
}

#[test]
fn the_weights_or_the_folder_lead_to_the_graph() {
    for (path, graph) in [
        ("branches", "branches/model.pdmodel"),
        ("branches/model.pdiparams", "branches/model.pdmodel"),
        ("pir/model.pdiparams", "pir/model.json"),
        ("fluid", "fluid/__model__"),
        ("fluid/conv2d_0.w_0", "fluid/__model__"),
    ] {
        assert_eq!(open(fixture(path)).model.path, fixture(graph));
    }
}

#[test]
fn a_file_for_each_weight_is_read_and_a_lost_axis_is_caught() {
    let analysis = open(fixture("fluid/__model__"));
    assert_eq!(analysis.model.writer_version, Some(Version(1, 8, 5)));
    let filter = data(&analysis.model, tensor(&analysis.model, "conv2d_0.w_0"));
    assert_eq!(filter.len(), 12 * 3 * 3 * 3 * 4);
    assert!(bytes("fluid/conv2d_0.w_0").ends_with(&filter));
    assert_eq!(faults(&analysis), [("broadcast-mismatch", Severity::Error)]);
}

#[test]
fn a_missing_file_among_the_weights_is_named() {
    let analysis =
        try_open(&[("__model__", &bytes("fluid/__model__")), ("conv2d_0.b_0", &bytes("fluid/conv2d_0.b_0"))]).unwrap();
    let finding = analysis.findings.iter().find(|finding| finding.rule.name == "weights-mismatch").unwrap();
    assert!(finding.message.contains("conv2d_0.w_0; 3 of 4"), "{}", finding.message);
}

fn with_weights(weights: &[u8]) -> Analysis {
    try_open(&[("模型.PDMODEL", &bytes("branches/model.pdmodel")), ("模型.PDIPARAMS", weights)]).unwrap()
}

#[test]
fn a_graph_without_weights_opens_with_a_note() {
    let analysis = try_open(&[("m.pdmodel", &bytes("branches/model.pdmodel"))]).unwrap();
    let note = analysis.findings.iter().find(|finding| finding.rule.name == "weights-mismatch").unwrap();
    assert_eq!(note.severity, Severity::Note);
    assert_eq!(output_types(&analysis), ["float32 [batch, 5]"]);
}

#[test]
fn short_foreign_and_surplus_weights_are_told_apart() {
    let whole = bytes("branches/model.pdiparams");
    let foreign = [bytes("fluid/conv2d_0.b_0"), bytes("fluid/conv2d_0.w_0")].concat();
    for (weights, severity, words) in [
        (whole[..whole.len() - 1].to_vec(), Severity::Error, "linear_4.w_0; 1 of 10 weights are missing"),
        (foreign, Severity::Error, "holds [12] where the graph needs [20] for linear_0.b_0"),
        ([&whole[..], &[0; 9]].concat(), Severity::Warning, "9 bytes left"),
    ] {
        let analysis = with_weights(&weights);
        let finding = analysis.findings.iter().find(|finding| finding.rule.name == "weights-mismatch").unwrap();
        assert!(finding.message.contains(words), "{}", finding.message);
        assert_eq!((finding.severity, finding.op.is_some()), (severity, severity == Severity::Error));
    }
    assert!(with_weights(&whole).findings.iter().all(|finding| finding.rule.name != "weights-mismatch"));
}

#[test]
fn a_full_reduction_is_a_scalar_only_after_paddle_1() {
    let mean_under = |version: u64| {
        // A later version field replaces the earlier one.
        let mut program = [&bytes("branches/model.pdmodel")[..], &[0x22, 4, 0x08]].concat();
        prost::encoding::encode_varint(version, &mut program);
        let analysis = try_open(&[("m.pdmodel", &program)]).unwrap();
        type_of(&analysis, tensor(&analysis.model, "mean_0.tmp_0"))
    };
    assert_eq!([1_008_005, 2_003_002].map(mean_under), ["float32 [1]", "float32 []"]);
}

#[test]
fn an_unknown_op_keeps_its_attributes_and_takes_the_declared_shape() {
    let program = patched(bytes("branches/model.pdmodel"), b"\x0blog_softmax", b"\x0bmy_own_norm");
    let analysis = try_open(&[("m.pdmodel", &program)]).unwrap();
    let unknown = op(&analysis.model, "my_own_norm");
    assert_eq!(unknown.attribute("axis").unwrap().int(), Some(-1));
    assert!(type_of(&analysis, unknown.output(0).unwrap()).ends_with(", 5]"));
}
