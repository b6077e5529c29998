//! Resampling to a size, or by a scale.

use crate::model::{Aspect, Clash, Resize};
use crate::shapes::step::{Rule, Step};
use crate::shapes::{Axis, Dim, Shape, Value};

pub fn resize(step: &mut Step, resize: &Resize) -> Rule {
    let shape = step.shape(&resize.input)?;
    let mut axes = shape.to_vec();
    let resized = match &resize.axes {
        Some(listed) => step.axes(listed, axes.len())?,
        None => (0..axes.len()).collect(),
    };
    let by_sizes = step.has_elements(&resize.sizes);
    let (operand, noun) = if by_sizes { (&resize.sizes, "size") } else { (&resize.scales, "scale") };
    if !step.has_elements(operand) {
        return Err(step.fail(Clash::Resize, "it is given neither sizes nor scales".into()));
    }
    let given = step.elements(operand).unwrap_or_else(|_| vec![Value::unknown(); resized.len()].into());
    if given.len() != resized.len() {
        let plural = if given.len() == 1 { "" } else { "s" };
        let detail = format!("it is given {} {noun}{plural} for {} axes of {shape}", given.len(), resized.len());
        let sides = vec![step.side(operand, &(given.len() as i64).into())];
        return Err(step.fail_between(Clash::Resize, detail, sides));
    }
    if by_sizes && resize.axes.is_none() && given.iter().any(|size| size.int().is_some_and(|size| size < 0)) {
        let sizes: Shape = given.iter().map(Value::to_axis).collect();
        return Err(step.fail(Clash::Operand, format!("it is given the sizes {sizes}, and none may be negative")));
    }
    let ratio = |(&at, size): (&usize, &Value)| Some(size.number()? as f32 / axes[at].size.int()? as f32);
    let ratios = resized.iter().zip(given.iter()).map(ratio).collect::<Option<Vec<_>>>();
    let pick = if resize.aspect == Aspect::NotLarger { f32::min } else { f32::max };
    let fit = ratios
        .and_then(|ratios| ratios.into_iter().reduce(pick))
        .map_or(Value::unknown(), |scale| Value::Float(scale.into()));
    for (&at, value) in resized.iter().zip(given.iter()) {
        axes[at] = match (by_sizes, resize.aspect) {
            (true, Aspect::Stretch) => match value.to_axis() {
                size if size.size.is_same(&axes[at].size) => continue,
                size => size.with_role(axes[at].role),
            },
            (true, _) => scaled(&axes[at], &fit, true),
            (false, _) => scaled(&axes[at], value, resize.round),
        };
    }
    step.refuse_negative(Clash::Operand, operand, &axes)?;
    Ok(axes.into())
}

fn scaled(axis: &Axis, scale: &Value, round: bool) -> Axis {
    axis.resized(match (axis.size.int(), scale.number(), scale.exact_fraction()) {
        (Some(size), Some(scale), _) => {
            let exact = size as f32 * scale as f32;
            Value::Float(if round { exact.round() } else { exact.floor() }.into()).to_axis().size
        }
        (_, _, Some((above, below))) if round => (&axis.size * &above.size * 2 + &below).floor_div(&(below * 2)),
        (_, _, Some((above, below))) => (&axis.size * &above.size).floor_div(&below),
        _ => Dim::UNKNOWN,
    })
}
