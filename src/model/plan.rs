//! How a native op is expressed in neutral semantics: a short sequence of steps.
//!
//! ```
//! use opscope::model::{Operand, Plan, Semantics};
//!
//! // A fused op that flattens its input and multiplies it by a matrix.
//! let mut plan = Plan::default();
//! let rows = plan.push(Semantics::Matrix { input: Operand::Input(0), axis: 1 });
//! plan.push(Semantics::matmul(rows, Operand::Input(1)));
//! assert_eq!(plan.steps.len(), 2);
//! ```

use std::fmt;
use std::sync::Arc;

use super::{DType, Layout, Problem, Semantics, Size, TypeRule};

/// Something a step reads. Attributes become literals, so that a rule need not care how a value was given.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Operand {
    /// Not given. An `Input` that is omitted or past the op's last counts as absent too.
    #[default]
    Absent,
    /// A position in [`Op::inputs`](super::Op::inputs).
    Input(usize),
    /// The result of an earlier step: its position in the plan, and which of its results.
    Step(usize, usize),
    /// An int64 scalar.
    Int(i64),
    /// An int64 vector.
    Ints(Vec<i64>),
    /// A float32 scalar.
    Float(f64),
    /// A float32 vector.
    Floats(Vec<f64>),
}

impl Operand {
    /// The op's first `count` inputs.
    pub fn inputs(count: usize) -> Vec<Self> {
        (0..count).map(Self::Input).collect()
    }

    /// Another result of the same step.
    pub fn result(&self, position: usize) -> Self {
        match self {
            Self::Step(step, _) => Self::Step(*step, position),
            _ => Self::Absent,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub steps: Vec<Semantics>,
    /// What each of the op's outputs is. Empty means the last step's results, in order. An `Absent` or missing
    /// entry is an output whose shape is not worked out.
    pub outputs: Vec<Operand>,
    /// The layout of the outputs. None keeps that of the first input which has one.
    pub layout: Option<Layout>,
    /// Faults of the op that a late lowering found. Their `op` is filled in, and an error makes the outputs unknown.
    pub problems: Vec<Problem>,
    /// What the runtime asks of its inputs' element types, beyond what the steps do.
    pub types: &'static [TypeRule],
    /// The multiply-accumulates of the layers among its steps that are only formulas. None if they are not known.
    pub work: Option<Box<Size>>,
}

impl Plan {
    /// Appends a step and returns its first result.
    pub fn push(&mut self, step: impl Into<Semantics>) -> Operand {
        self.steps.push(step.into());
        Operand::Step(self.steps.len() - 1, 0)
    }

    /// The plan with one more step.
    pub fn then(mut self, step: impl Into<Semantics>) -> Self {
        self.push(step);
        self
    }

    pub fn with_outputs(self, outputs: Vec<Operand>) -> Self {
        Self { outputs, ..self }
    }

    pub fn with_work(self, work: impl Into<Size>) -> Self {
        Self { work: Some(Box::new(work.into())), ..self }
    }

    pub fn with_layout(self, layout: impl Into<Option<Layout>>) -> Self {
        Self { layout: layout.into(), ..self }
    }
}

impl From<Semantics> for Plan {
    fn from(step: Semantics) -> Self {
        Self { steps: vec![step], ..Self::default() }
    }
}

/// What a late lowering may know of one input.
#[derive(Clone, Debug, Default)]
pub struct Form {
    pub present: bool,
    pub dtype: Option<DType>,
    pub layout: Option<Layout>,
    /// None where the rank is unknown; a size is None where it is not a plain number.
    pub sizes: Option<Vec<Option<i64>>>,
    /// The elements of a small integer tensor, where all are plain numbers.
    pub ints: Option<Vec<i64>>,
}

impl Form {
    pub fn rank(&self) -> Option<usize> {
        self.sizes.as_ref().map(Vec::len)
    }

    /// The size along an axis; negative axes count from the end.
    pub fn size(&self, axis: i64) -> Option<i64> {
        let sizes = self.sizes.as_ref()?;
        *sizes.get(usize::try_from(if axis < 0 { axis + sizes.len() as i64 } else { axis }).ok()?)?
    }
}

type LateLowering = dyn Fn(&[Form]) -> Option<Plan> + Send + Sync;

#[derive(Clone)]
pub enum Lowering {
    /// The op is not understood. Its outputs take the shapes that the file declares, if any.
    Opaque,
    /// The op only marks an input, an output or a constant. Its tensors carry all that there is to know.
    Marker,
    Plan(Plan),
    /// The meaning depends on the inputs' ranks or layouts, so it is chosen once those are known. None means that
    /// too little is known.
    Late(Arc<LateLowering>),
}

impl Lowering {
    pub fn late(choose: impl Fn(&[Form]) -> Option<Plan> + Send + Sync + 'static) -> Self {
        Self::Late(Arc::new(choose))
    }
}

impl From<Plan> for Lowering {
    fn from(plan: Plan) -> Self {
        Self::Plan(plan)
    }
}

impl From<Semantics> for Lowering {
    fn from(step: Semantics) -> Self {
        Self::Plan(step.into())
    }
}

impl fmt::Debug for Lowering {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Opaque => f.write_str("Opaque"),
            Self::Marker => f.write_str("Marker"),
            Self::Plan(plan) => plan.fmt(f),
            Self::Late(_) => f.write_str("Late"),
        }
    }
}
