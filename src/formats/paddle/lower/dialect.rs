//! How the runtime that will run a file differs from the others.

use rustc_hash::FxHashSet;

use crate::model::{Model, Op, Port, Version};

#[derive(Clone, Copy)]
pub struct Dialect {
    pub is_pir: bool,
    pub is_lite: bool,
    /// Kernels work in float16, and take float32 operands beside it.
    pub mixes_floats: bool,
    /// A slice that drops every axis gives a scalar, and not `[1]`.
    pub scalar_slices: bool,
    /// So does a reduction over every axis.
    pub scalar_reductions: bool,
}

impl Dialect {
    pub const PIR: Self =
        Self { is_pir: true, is_lite: false, mixes_floats: false, scalar_slices: true, scalar_reductions: true };

    pub fn of_lite(model: &Model) -> Self {
        let scalar_reductions = model.writer_version.is_none_or(|version| version >= Version(2, 14, 0));
        let mixes_floats = model.ops.iter().any(|op| op.note("precision") == Some("float16"));
        Self { is_pir: false, is_lite: true, mixes_floats, scalar_slices: false, scalar_reductions }
    }

    /// Paddle gives scalars from 2.5 on, also when it runs an earlier 2.x file. A file that only works with `[1]` in
    /// their place, or is from 1.x, needs a runtime of its own age.
    pub fn of_program(model: &Model) -> Self {
        let is_fluid = || !model.ops.iter().any(|op| op.op_type.ends_with("_v2") || op.op_type.ends_with("_range"));
        let scalars = match model.writer_version {
            Some(version) if version >= Version(2, 5, 0) => true,
            Some(Version(..2, ..)) => false,
            None if is_fluid() => model.tensors.iter().any(|tensor| tensor.shape.as_ref().is_some_and(Vec::is_empty)),
            _ => !needs_unit_vectors(model),
        };
        Self { is_pir: false, is_lite: false, mixes_floats: false, scalar_slices: scalars, scalar_reductions: scalars }
    }
}

/// Whether a result that is declared `[1]` but would now be a scalar reaches an op to which its rank matters.
fn needs_unit_vectors(model: &Model) -> bool {
    let mut collapsed = FxHashSet::default();
    for op in &model.ops {
        let mut data = op.inputs.iter().filter(|port| matches!(&*port.role, "X" | "Y" | "Input" | "Index"));
        let is_collapsed = |port: &Port| port.tensor.is_some_and(|tensor| collapsed.contains(&tensor));
        if minds_rank(op) && data.clone().any(is_collapsed) {
            return true;
        }
        let inherits = data.clone().next().is_some() && data.all(is_collapsed);
        if inherits || collapses(op) {
            collapsed.extend(op.output(0).filter(|&output| model[output].sizes().is_some_and(|sizes| sizes == [1])));
        }
    }
    false
}

fn collapses(op: &Op) -> bool {
    let keeps = ["keep_dim", "keepdims"].iter().any(|name| op.attribute(name).and_then(|keep| keep.int()) == Some(1));
    let drops = op.attribute("decrease_axis").and_then(|axes| axes.ints()).is_some_and(|axes| !axes.is_empty());
    drops
        || !keeps
            && (op.op_type.starts_with("reduce_") || matches!(op.title(), "mean" | "arg_max" | "arg_min" | "size"))
}

fn minds_rank(op: &Op) -> bool {
    matches!(
        op.title(),
        "concat" | "stack" | "unsqueeze2" | "gather" | "index_select" | "slice" | "split" | "transpose2"
    )
}
