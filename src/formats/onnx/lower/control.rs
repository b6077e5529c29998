//! Branches, loops, sequences and optional values.

use super::*;
use Operand::{Input, Int};

pub fn lower(node: &Node) -> Lowered {
    let sequence = |op: SequenceOp| Lowering::from(Semantics::from(op));
    Ok(match node.op_type() {
        "If" => {
            let branch = |name| Ok(Call { graph: node.graph(name)?, arguments: Vec::new() });
            Semantics::If { condition: X, then: branch("then_branch")?, otherwise: Some(branch("else_branch")?) }.into()
        }
        "Loop" => Semantics::Loop {
            trip_count: X,
            condition: Input(1),
            carried: node.inputs_from(2),
            body: node.graph("body")?,
        }
        .into(),
        "Scan" if node.is_before(9) => batched_scan(node)?.into(),
        "Scan" => scan(node, node.inputs_from(0))?.into(),

        "SequenceEmpty" => {
            sequence(SequenceOp::Construct { items: Vec::new(), dtype: node.dtype_or("dtype", DType::Float32) })
        }
        "SequenceConstruct" => sequence(SequenceOp::Construct { items: node.inputs_from(0), dtype: Type::Natural }),
        "SequenceInsert" => sequence(SequenceOp::Insert { sequence: X, item: Input(1), position: Input(2) }),
        "SequenceErase" => sequence(SequenceOp::Erase { sequence: X, position: Input(1) }),
        "SequenceAt" => sequence(SequenceOp::At { sequence: X, position: Input(1) }),
        "SequenceLength" => sequence(SequenceOp::Length { sequence: X }),
        "SequenceMap" => sequence(SequenceOp::Map { inputs: node.inputs_from(0), body: node.graph("body")? }),
        "ConcatFromSequence" => {
            sequence(SequenceOp::Concat { sequence: X, axis: node.required("axis")?, new_axis: node.flag("new_axis") })
        }
        "SplitToSequence" => sequence(SequenceOp::Split {
            input: X,
            axis: node.axis(0),
            sizes: Input(1),
            keep_dims: node.flag_or_on("keepdims"),
        }),

        // An optional value is shown as the value that it may hold.
        "Optional" | "OptionalGetElement" if node.has(0) => Semantics::Copies { input: X }.into(),
        "Optional" => formula(Category::Data, [Output { dtype: Type::Unknown, shape: None }]),
        "OptionalHasElement" => formula(Category::Data, [Output::scalar(DType::Bool)]),
        _ => return Err(Unlowered::Unknown),
    })
}

fn scan(node: &Node, mut state: Vec<Operand>) -> Result<Semantics, Unlowered> {
    let count = usize::try_from(node.required("num_scan_inputs")?).ok();
    let first = count.and_then(|count| state.len().checked_sub(count)).ok_or(Unlowered::Lacks("num_scan_inputs"))?;
    let axes = node.ints("scan_input_axes").iter().copied().chain(std::iter::repeat(0));
    let scanned = state.split_off(first).into_iter().zip(axes).collect();
    Ok(Semantics::Scan {
        state,
        scanned,
        output_axes: node.ints("scan_output_axes").to_vec(),
        body: node.graph("body")?,
    })
}

/// At opset 8 every operand has a batch axis, and the first input holds the sequences' lengths.
fn batched_scan(node: &Node) -> Result<Plan, Unlowered> {
    let mut plan = Plan::default();
    let one_item = |input| plan.push(Semantics::Gather { input, indices: Int(0), axis: Int(0), batch_dims: 0 });
    let items = node.inputs_from(1).into_iter().map(one_item).collect();
    let results = plan.push(scan(node, items)?);
    let batched = |position| {
        Output::new(results.result(position), [dim(1, 0).into(), Part::Span(results.result(position), 0, None)])
    };
    Ok(plan.then(Semantics::formula(Category::Control, (0..node.op.outputs.len()).map(batched).collect::<Vec<_>>())))
}
