//! Control flow, detection, look-up tables and signal ops.

use super::*;

pub fn lower(node: &Node) -> Option<Lowering> {
    control(node).or_else(|| by_formula(node)).map(Lowering::from)
}

fn control(node: &Node) -> Option<Semantics> {
    let call = |&(_, graph): &(Label, GraphId), first| Call {
        graph,
        arguments: (first..node.op.inputs.len()).map(Input).collect(),
    };
    Some(match (node.op_type, node.op.subgraphs.as_slice()) {
        ("IF", [then, otherwise]) => {
            Semantics::If { condition: X, then: call(then, 1), otherwise: Some(call(otherwise, 1)) }
        }
        ("WHILE" | "STABLEHLO_WHILE", &[(_, test), (_, body)]) => {
            Semantics::While { carried: node.inputs(), body, test: Some(test) }
        }
        ("CALL" | "CALL_ONCE" | "STABLEHLO_COMPOSITE", [graph]) => Semantics::Call(call(graph, 0)),
        _ => return None,
    })
}

fn by_formula(node: &Node) -> Option<Semantics> {
    let options = node.options;
    let output = |slot, parts: Vec<Part>| Output::new(node.dtype(slot), parts);
    let value = |slot, at| Size::Value(Input(slot), at);
    let (category, outputs) = match node.op_type {
        // The lists are padded to the limit.
        "NON_MAX_SUPPRESSION_V4" | "NON_MAX_SUPPRESSION_V5" => {
            let count = node.op.outputs.len().checked_sub(1)?;
            let lists = (0..count).map(|slot| output(slot, vec![value(2, 0).into()]));
            (Category::Other, lists.chain([Output::scalar(node.dtype(count))]).collect())
        }
        "CUSTOM" if options.text("custom_code") == "TFLite_Detection_PostProcess" && options.has("max_detections") => {
            let boxes = Size::from(options.int("max_detections")) * options.int("max_classes_per_detection");
            (Category::Other, tensorflow::detections(1.into(), boxes))
        }
        "UNIQUE" => (Category::Data, vec![output(0, vec![Size::Fresh(0).into()]), output(1, vec![whole(X)])]),
        "SEGMENT_SUM" => (Category::Reduction, vec![output(0, vec![Size::Fresh(0).into(), Part::Span(X, 1, None)])]),
        "UNSORTED_SEGMENT_SUM" | "UNSORTED_SEGMENT_PROD" | "UNSORTED_SEGMENT_MAX" | "UNSORTED_SEGMENT_MIN" => {
            let consumed = node.model[node.op.input(1)?].shape.as_ref()?.len() as i64;
            (Category::Reduction, vec![output(0, vec![value(2, 0).into(), Part::Span(X, consumed, None)])])
        }
        "MULTINOMIAL" => (Category::Data, vec![output(0, vec![dim(0).into(), value(1, 0).into()])]),
        "RFFT2D" => {
            let bins = value(1, 1) / 2 + 1;
            (Category::Layer, vec![output(0, vec![Part::Span(X, 0, Some(-2)), value(1, 0).into(), bins.into()])])
        }
        "HASHTABLE_LOOKUP" => {
            let found = output(0, vec![dim(0).into(), Part::Span(Input(2), 1, None)]);
            (Category::Data, vec![found, output(1, vec![dim(0).into()])])
        }
        "HASHTABLE_FIND" => (Category::Data, vec![output(0, vec![whole(Input(1))])]),
        "HASHTABLE_SIZE" => (Category::Data, vec![output(0, vec![1.into()])]),
        "HASHTABLE_IMPORT" | "ASSIGN_VARIABLE" => (Category::Data, Vec::new()),
        _ => return None,
    };
    Some(Semantics::formula(category, outputs))
}
