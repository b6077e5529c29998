//! Einstein summation.

use std::collections::BTreeMap;

use super::elementwise::{broadcast, operand_of};
use crate::model::{Broadcast, Clash, Operand};
use crate::shapes::step::{Rule, Step, Stop};
use crate::shapes::{BroadcastKind, Dim, Reason, Side};

pub fn einsum(step: &mut Step, equation: &str, operands: &[Operand]) -> Rule {
    let equation = equation.replace(' ', "").replace("...", ".");
    let (inputs, output) =
        equation.split_once("->").map_or((&equation[..], None), |(inputs, output)| (inputs, Some(output)));
    if inputs.split(',').count() != operands.len() {
        return Err(step.fail(Clash::Operand, format!("the equation does not have {} operands", operands.len())));
    }
    let mut letters: BTreeMap<char, (Side, usize)> = BTreeMap::new();
    let mut elided = Vec::new();
    for (term, operand) in inputs.split(',').zip(operands) {
        let shape = step.shape(operand)?;
        let named = term.chars().filter(|&letter| letter != '.').count();
        let Some(spare) = shape.len().checked_sub(named).filter(|&spare| spare == 0 || term.contains('.')) else {
            return Err(step.fail(Clash::Operand, format!("the equation gives {shape} the axes \"{term}\"")));
        };
        let mut axes = shape.iter();
        for letter in term.chars() {
            if letter == '.' {
                elided.push(operand_of(step, operand, axes.by_ref().take(spare).cloned().collect()));
                continue;
            }
            let mut side = step.side(operand, axes.next().ok_or(Stop::Because(Reason::NoRule))?);
            let mut uses = 1;
            if let Some((earlier, count)) = letters.remove(&letter) {
                uses += count;
                if side.axis.size.is(1) {
                    side = earlier;
                } else if [&earlier, &side].iter().all(|one| one.axis.size.equals(&Dim::ONE).is_none()) {
                    side.axis = side.axis.resized(side.axis.size.greater(&earlier.axis.size));
                } else if !earlier.axis.size.is(1) {
                    let describe =
                        |a: &_, b: &_| format!("index {letter} has size {a} in one operand and {b} in another");
                    side.axis = step.agree(Clash::MatMul, [earlier, side.clone()], describe)?;
                }
            }
            letters.insert(letter, (side, uses));
        }
    }
    let batch = if elided.is_empty() {
        Default::default()
    } else {
        broadcast(step, BroadcastKind::MatMulBatch, Broadcast::NUMPY, &mut elided)?
    };
    let implicit = || {
        ['.'].into_iter().chain(letters.iter().filter(|(_, (_, uses))| *uses == 1).map(|(letter, _)| *letter)).collect()
    };
    let mut result = Vec::new();
    for letter in output.map_or_else(implicit, str::to_owned).chars() {
        match letters.get(&letter) {
            Some((side, _)) => result.push(side.axis.clone()),
            None if letter == '.' => result.extend_from_slice(&batch),
            None => return Err(step.fail(Clash::Operand, format!("the result's index {letter} is in no operand"))),
        }
    }
    if operands.len() > 1 {
        step.facts.work.push(batch.sizes().chain(letters.values().map(|(side, _)| &side.axis.size)).cloned().collect());
    }
    Ok(result.into())
}
