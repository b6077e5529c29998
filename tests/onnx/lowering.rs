//! Shapes and faults that follow from the lowering.

use opscope::shapes::Basis;

use super::*;

/// These fixtures declare, for every tensor, what onnxruntime computed or, where it has no CPU kernel, inferred.
#[test]
fn inferred_shapes_are_those_of_onnxruntime() {
    for name in
        ["transformer-ops.onnx", "quantized-ops.onnx", "classical-ops.onnx", "recurrent-ops.onnx", "gpu-ops.onnx"]
    {
        let analysis = open(fixture(name));
        assert!(analysis.model.main().outputs.len() > 10);
        for &output in &analysis.model.main().outputs {
            let (observed, inferred) = (&analysis.model[output], &analysis.shapes[output]);
            let sizes = inferred.shape.as_ref().and_then(|shape| shape.fixed());
            let expected = (observed.dtype, observed.sizes(), Basis::Inferred);
            assert_eq!((inferred.dtype, sizes, inferred.basis), expected, "{} in {name}", observed.name);
        }
        assert_eq!(analysis.count(Severity::Error), 0, "{name}");
    }
}

#[test]
fn what_runtimes_refuse_to_load_is_reported_at_its_op() {
    let analysis = open(fixture("refused.onnx"));
    let rules = |name| {
        let op = analysis.model[tensor(&analysis.model, name)].producer.unwrap();
        analysis.findings_at(op).map(|finding| finding.rule.name).collect::<Vec<_>>()
    };
    assert_eq!(rules("reduced"), ["reduce-axis-form"]);
    for name in ["squeezed", "too_new", "no_axis"] {
        assert_eq!(rules(name), ["version-skew"], "{name}");
    }
    for (name, rule) in
        [("twice#2", "damaged-file"), ("blank", "missing-tensor"), ("both", "resize-size"), ("mixed", "dtype-mismatch")]
    {
        assert_eq!(rules(name), [rule]);
    }
    assert!(analysis.findings.iter().any(|finding| finding.message.contains("Again calls itself")));
}

#[test]
fn sizes_that_ops_tie_together_are_checked() {
    let analysis = open(fixture("clashes.onnx"));
    for &op in &analysis.model.main().ops {
        let severities: Vec<_> = analysis.findings_at(op).map(|finding| finding.severity).collect();
        assert_eq!(severities, [Severity::Error], "{}", analysis.model[op].op_type);
    }
}

#[test]
fn sizes_on_which_runtimes_disagree_stay_open_under_a_warning() {
    let analysis = open(fixture("disputed.onnx"));
    assert_eq!(faults(&analysis), ["version-skew"; 2]);
    for name in ["pooled", "resized"] {
        let shape = analysis.shapes[tensor(&analysis.model, name)].shape.as_ref().unwrap();
        assert_eq!((shape.len(), shape[3].size.int()), (4, None), "{name}");
    }
}

#[test]
fn gemm_takes_any_rank_from_opset_29() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.onnx");
    // The import of the default domain, with its version changed from 18.
    let bytes = replaced(std::fs::read(fixture("clashes.onnx")).unwrap(), b"\n\0\x10\x12", b"\n\0\x10\x1d");
    std::fs::write(&path, bytes).unwrap();
    assert_eq!(shape(&open(path), "gemm"), "[4, 2, 3]");
}

#[test]
fn each_sample_shows_what_its_name_says() {
    assert_eq!(faults(&open(sample("healthy.onnx"))), [""; 0]);
    assert_eq!(faults(&open(sample("broadcast-fault.onnx"))), ["broadcast-mismatch"]);
    assert_eq!(faults(&open(sample("reduce-axis-fault.onnx"))), ["reduce-axis-batch"]);
}
