//! What a shape rule works with: its operands, and the means to record facts.

use std::cell::Cell;
use std::sync::Arc;

use itertools::Itertools;

use super::engine::Engine;
use super::value::MAX_VALUES;
use super::*;
use crate::model::{Category, Clash, DType, MAX_RANK, Operand, Severity, Type, TypeRule};

/// Why a rule gives no shape.
pub(super) enum Stop {
    /// An operand's shape is unknown, and says why.
    Upstream,
    Because(Reason),
}

pub(super) type Rule<T = Info> = Result<T, Stop>;

/// One step of one op, being inferred.
pub(super) struct Step<'s, 'a> {
    pub engine: &'s mut Engine<'a>,
    pub op: OpId,
    pub facts: &'s mut Facts,
    /// Earlier steps' results, each with the tensor that the step chiefly read.
    earlier: Vec<(Vec<Info>, Option<TensorId>)>,
    first_read: Cell<Option<TensorId>>,
    dependence: Cell<Dependence>,
    fresh: Vec<(u8, Dim)>,
}

impl<'s, 'a> Step<'s, 'a> {
    /// One entry per output of the op that the plan accounts for.
    pub fn run_plan(
        engine: &'s mut Engine<'a>,
        op: OpId,
        plan: &Plan,
        facts: &'s mut Facts,
        inherited: Option<Unknown>,
    ) -> Vec<Option<Info>> {
        let (earlier, first_read, dependence, fresh) = Default::default();
        let mut step = Self { engine, op, facts, earlier, first_read, dependence, fresh };
        let mut upstream = inherited;
        // A fault is recorded as the op's conflict, and the steps still give their results' types.
        let _ = plan.types.iter().try_for_each(|&rule| step.check_types(rule));
        step.first_read.take();
        step.dependence.take();
        for semantics in &plan.steps {
            let (mut results, stop) = rules::apply(&mut step, semantics);
            let unknown = match stop {
                Some(Stop::Because(reason)) => *upstream.insert(step.unknown(reason)),
                _ => upstream.unwrap_or(step.unknown(Reason::DependsOnValues)),
            };
            for result in &mut results {
                result.dependence = match semantics {
                    Semantics::ShapeOf { .. } | Semantics::Sizes { .. } => result.dependence,
                    _ => result.dependence.max(step.dependence.get()),
                };
                if result.shape.is_none() && result.sequence.is_none() {
                    result.unknown.get_or_insert(unknown);
                }
            }
            step.dependence.take();
            step.earlier.push((results, step.first_read.take()));
        }
        if let Some(work) = &plan.work {
            let count = rules::size(&mut step, work).size;
            step.facts.work.push(vec![count]);
        }
        let mut outputs: Vec<_> = match &plan.outputs[..] {
            [] => step.earlier.pop().map(|(results, _)| results.into_iter().map(Some).collect()).unwrap_or_default(),
            listed => listed.iter().map(|output| step.get(output)).collect(),
        };
        // Nothing runs after a failed op, so nothing is said of it. A branch may yet avoid that op.
        let is_control = plan.steps.iter().any(|semantics| semantics.category() == Category::Control);
        let upstream_failure = inherited.filter(|unknown| unknown.reason == Reason::Failed && !is_control);
        if upstream_failure.is_some() {
            step.facts.conflict = None;
        }
        let fails =
            step.facts.conflict.is_some() || plan.problems.iter().any(|problem| problem.severity == Severity::Error);
        if let unknown @ Some(_) = upstream_failure.or(fails.then(|| step.unknown(Reason::Failed))) {
            outputs.resize(step.engine.model[op].outputs.len(), None);
            for output in &mut outputs {
                let dtype = output.as_ref().and_then(|info| info.dtype);
                *output = Some(Info { dtype, unknown, dependence: Dependence::Values, ..Info::default() });
            }
        }
        outputs
    }

    pub fn unknown(&self, reason: Reason) -> Unknown {
        Unknown { place: Place::Op(self.op), reason }
    }

    /// The tensor that an operand is, or that an earlier step made it from.
    pub fn tensor(&self, operand: &Operand) -> Option<TensorId> {
        match operand {
            Operand::Input(slot) => self.engine.model[self.op].input(*slot),
            Operand::Step(step, _) => self.earlier.get(*step)?.1,
            _ => None,
        }
    }

    /// None where the operand is absent.
    pub fn get(&self, operand: &Operand) -> Option<Info> {
        let literal = |dtype, is_vector: bool, values: Arc<[Value]>| {
            let shape = is_vector.then_some(values.len() as i64).into_iter().collect();
            Info { dtype: Some(dtype), shape: Some(shape), values: Some(values), ..Info::default() }
        };
        let info = match operand {
            Operand::Absent => return None,
            Operand::Input(_) => self.engine.result[self.tensor(operand)?].clone(),
            Operand::Step(step, position) => self.earlier.get(*step)?.0.get(*position)?.clone(),
            Operand::Int(value) => literal(DType::Int64, false, [(*value).into()].into()),
            Operand::Ints(values) => literal(DType::Int64, true, values.iter().map(|&value| value.into()).collect()),
            Operand::Float(value) => literal(DType::Float32, false, [Value::Float(*value)].into()),
            Operand::Floats(values) => {
                literal(DType::Float32, true, values.iter().copied().map(Value::Float).collect())
            }
        };
        self.first_read.set(self.first_read.get().or(self.tensor(operand)));
        self.dependence.set(self.dependence.get().max(info.dependence));
        Some(info)
    }

    pub fn is_given(&self, operand: &Operand) -> bool {
        self.get(operand).is_some()
    }

    /// Whether the operand is there and may have elements. Exporters pass an empty tensor to mean "not given".
    pub fn has_elements(&self, operand: &Operand) -> bool {
        self.get(operand).is_some_and(|info| !info.shape.is_some_and(|shape| shape.sizes().any(|size| size.is(0))))
    }

    pub fn info(&self, operand: &Operand) -> Rule {
        self.get(operand).ok_or(Stop::Because(Reason::NoRule))
    }

    pub fn shape(&self, operand: &Operand) -> Rule<Shape> {
        self.info(operand)?.shape.ok_or(Stop::Upstream)
    }

    /// The shape, and the values where they are followed.
    pub fn data(&self, operand: &Operand) -> Rule<(Shape, Option<Arc<[Value]>>)> {
        let info = self.info(operand)?;
        Ok((info.shape.ok_or(Stop::Upstream)?, info.values))
    }

    pub fn dtype(&self, dtype: &Type, natural: &Operand) -> Option<DType> {
        match dtype {
            Type::Natural => self.get(natural)?.dtype,
            Type::Is(dtype) => Some(*dtype),
            Type::Like(operand) => self.get(operand)?.dtype,
            Type::Unknown => None,
        }
    }

    /// The elements of a small operand. Their number must be known; their values need not be.
    pub fn elements(&self, operand: &Operand) -> Rule<Arc<[Value]>> {
        match self.data(operand)? {
            (_, Some(values)) => Ok(values),
            (shape, None) => {
                let count = shape.element_count().int().filter(|count| (0..=MAX_VALUES as i64).contains(count));
                Ok(vec![Value::unknown(); count.ok_or(Stop::Because(Reason::DependsOnValues))? as usize].into())
            }
        }
    }

    /// As [`Step::elements`], as integers.
    pub fn sizes(&self, operand: &Operand) -> Rule<Vec<Axis>> {
        Ok(self.elements(operand)?.iter().map(Value::to_axis).collect())
    }

    /// The first element as an integer; unknown if there is none.
    pub fn scalar(&self, operand: &Operand) -> Axis {
        self.get(operand).and_then(|info| Some(info.values?.first()?.to_axis())).unwrap_or(Dim::UNKNOWN.into())
    }

    /// The elements, where all are plain integers. An absent operand has none.
    pub fn ints(&self, operand: &Operand) -> Option<Vec<i64>> {
        if !self.has_elements(operand) {
            return Some(Vec::new());
        }
        self.get(operand)?.values?.iter().map(|value| value.to_axis().size.int()).collect()
    }

    /// The position among `rank` axes of one that may count from the end.
    pub fn axis(&mut self, axis: i64, rank: usize) -> Rule<usize> {
        position(axis, rank)
            .ok_or_else(|| self.fail(Clash::Operand, format!("axis {axis} does not exist at rank {rank}")))
    }

    pub fn axes(&mut self, axes: &[i64], rank: usize) -> Rule<Vec<usize>> {
        axes.iter().map(|&axis| self.axis(axis, rank)).collect()
    }

    /// The size that depends on values which this op knows by `key`.
    pub fn fresh(&mut self, key: u8) -> Dim {
        if let Some((_, size)) = self.fresh.iter().find(|(known, _)| *known == key) {
            return size.clone();
        }
        let size = self.engine.symbols.fresh(self.unknown(Reason::DependsOnValues));
        self.fresh.push((key, size.clone()));
        size
    }

    pub fn side(&self, operand: &Operand, axis: &Axis) -> Side {
        Side { tensor: self.tensor(operand), axis: axis.clone() }
    }

    /// Records that the op cannot run. Its first fault is the one kept.
    pub fn fail(&mut self, clash: Clash, detail: String) -> Stop {
        self.fail_between(clash, detail, Vec::new())
    }

    pub fn fail_between(&mut self, clash: Clash, detail: String, sides: Vec<Side>) -> Stop {
        self.record(Conflict { clash, detail, sides, is_peculiar: false })
    }

    /// For a fault that runtimes do not word as they do the usual clash of this kind.
    pub fn fail_peculiarly(&mut self, clash: Clash, detail: String, sides: Vec<Side>) -> Stop {
        self.record(Conflict { clash, detail, sides, is_peculiar: true })
    }

    fn record(&mut self, conflict: Conflict) -> Stop {
        self.facts.conflict.get_or_insert_with(|| Box::new(conflict));
        Stop::Because(Reason::Failed)
    }

    /// Requires two sizes to be equal, and gives the plainer. `describe` words the fault if they never are.
    pub fn agree(
        &mut self,
        clash: Clash,
        [a, b]: [Side; 2],
        describe: impl FnOnce(&Dim, &Dim) -> String,
    ) -> Rule<Axis> {
        match a.axis.size.equals(&b.axis.size) {
            Some(false) => return Err(self.fail_between(clash, describe(&a.axis.size, &b.axis.size), vec![a, b])),
            None => self.need(clash, &a.axis.size, &b.axis.size),
            Some(true) => {}
        }
        let obscurity = |size: &Dim| (size.is_unknown(), size.why_unknown().is_some(), size.weight());
        let role = a.axis.role.or(b.axis.role);
        Ok(if obscurity(&b.axis.size) < obscurity(&a.axis.size) { b.axis } else { a.axis }.with_role(role))
    }

    /// As [`Step::agree`], failing as [`Step::fail_peculiarly`] does.
    pub fn agree_peculiarly(
        &mut self,
        clash: Clash,
        sides: [Side; 2],
        describe: impl FnOnce(&Dim, &Dim) -> String,
    ) -> Rule<()> {
        let [a, b] = sides.each_ref().map(|side| &side.axis.size);
        match a.equals(b) {
            Some(false) => Err(self.fail_peculiarly(clash, describe(a, b), sides.into())),
            _ => self.agree(clash, sides, describe).map(drop),
        }
    }

    pub fn need(&mut self, clash: Clash, a: &Dim, b: &Dim) {
        if [a, b].iter().all(|size| !size.is_unknown() && size.why_unknown().is_none()) {
            self.facts.needs.push(Need { clash, sizes: [a.clone(), b.clone()] });
        }
    }

    /// Requires the operands that are tensors to have one element type.
    pub fn same_dtype<'o>(&mut self, operands: impl IntoIterator<Item = &'o Operand>) -> Rule<()> {
        let tensors = operands.into_iter().filter(|operand| matches!(operand, Operand::Input(_) | Operand::Step(..)));
        let mut typed = tensors.filter_map(|operand| Some((operand, self.get(operand)?.dtype?)));
        let Some(first) = typed.next() else { return Ok(()) };
        let Some(other) = typed.find(|other| other.1 != first.1) else { return Ok(()) };
        let [a, b] = [first, other].map(|(operand, dtype)| format!("{} is {dtype}", self.name(operand)));
        let sides = [first, other].map(|(operand, _)| self.side(operand, &Dim::UNKNOWN.into()));
        Err(self.fail_between(Clash::Dtype, format!("{a} and {b}"), sides.into()))
    }

    fn check_types(&mut self, rule: TypeRule) -> Rule<()> {
        let (operand, allowed) = match rule {
            TypeRule::Same(slots) => {
                return self.same_dtype(&slots.iter().copied().map(Operand::Input).collect_vec());
            }
            TypeRule::Among(slot, allowed) => (Operand::Input(slot), allowed),
        };
        let Some(dtype) = self.dtype(&Type::Natural, &operand).filter(|dtype| !allowed.contains(dtype)) else {
            return Ok(());
        };
        let detail = format!("{} is {dtype}, but must be {}", self.name(&operand), allowed.iter().format(" or "));
        let sides = vec![self.side(&operand, &Dim::UNKNOWN.into())];
        Err(self.fail_peculiarly(Clash::Dtype, detail, sides))
    }

    fn name(&self, operand: &Operand) -> String {
        self.tensor(operand).map_or("an operand".into(), |tensor| format!("\"{}\"", self.engine.model[tensor].name))
    }

    /// Fails on a size below 0. A literal -1 is let through, as some formats write it for "not known yet".
    pub fn refuse_negative(&mut self, clash: Clash, operand: &Operand, axes: &[Axis]) -> Rule<()> {
        let is_negative = |axis: &&Axis| axis.size.int().is_some_and(|size| size < -1 || size < 0 && axis.derived);
        let Some(axis) = axes.iter().find(is_negative) else { return Ok(()) };
        let detail = format!("its result would be {}, and no size can be negative", Shape::from(axes.to_vec()));
        Err(self.fail_between(clash, detail, vec![self.side(operand, axis)]))
    }
}

/// A shape of which only the rank is known.
pub(super) fn unknown_sizes(rank: usize) -> Rule {
    if rank > MAX_RANK {
        return Err(Stop::Because(Reason::TooComplex));
    }
    Ok(std::iter::repeat_n(Dim::UNKNOWN, rank).collect::<Shape>().into())
}
