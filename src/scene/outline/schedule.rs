//! Finds an order of execution that keeps the ops of each scope together, one level of scopes at a time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::layout::Lists;
use crate::model::{Model, OpId};
use crate::scene::wiring::Wiring;

pub(super) struct Scheduler<'a> {
    pub model: &'a Model,
    wiring: &'a Wiring,
    /// The part of each op's scope that no level has used yet.
    rest: Vec<&'a str>,
    /// Each op's index among the ops in hand. Stale for the others.
    slot: Vec<u32>,
}

impl<'a> Scheduler<'a> {
    pub fn new(model: &'a Model, wiring: &'a Wiring) -> Self {
        let rest = model.op_ids().map(|op| model.scope(op)).collect();
        Self { model, wiring, rest, slot: vec![0; model.ops.len()] }
    }

    /// The edges among `ops`, as pairs of indices, in the order of their readers.
    fn edges(&mut self, ops: &[OpId]) -> Vec<(u32, u32)> {
        (0..).zip(ops).for_each(|(slot, op)| self.slot[op.index()] = slot);
        let mut edges = Vec::with_capacity(ops.len() * 2);
        for (to, &op) in (0..).zip(ops) {
            let slots = self.wiring.feeders(self.model, op).map(|feeder| (feeder, self.slot[feeder.index()]));
            edges.extend(
                slots.filter(|(feeder, from)| ops.get(*from as usize) == Some(feeder)).map(|(_, from)| (from, to)),
            );
        }
        edges
    }

    pub fn execution_order(&mut self, ops: &[OpId]) -> Vec<OpId> {
        let successors = Lists::new(ops.len(), self.edges(ops).into_iter());
        successors.flow_order().into_iter().map(|slot| ops[slot as usize]).collect()
    }

    /// Reorders `ops`, which are in an order of execution, and returns the stretches that share their next scope.
    pub fn arrange(&mut self, ops: &mut [OpId]) -> Vec<(&'a str, Range<usize>)> {
        let mut names = Vec::new();
        let mut numbers = FxHashMap::default();
        let mut scopes: Vec<Option<u32>> = Vec::with_capacity(ops.len());
        for op in ops.iter() {
            let rest = &mut self.rest[op.index()];
            let (name, tail) = rest.split_once('/').unwrap_or((rest, ""));
            *rest = tail.trim_start_matches('/');
            let number = || {
                names.push(name);
                names.len() as u32 - 1
            };
            scopes.push((!name.is_empty()).then(|| *numbers.entry(name).or_insert_with(number)));
        }
        if names.is_empty() {
            return Vec::new();
        }
        let mut edges = self.edges(ops);
        edges.retain(|(from, to)| from < to);
        absorb_loose_ops(&mut scopes, &edges);

        // An op outside every scope is a unit of its own.
        let units: Vec<u32> = (names.len() as u32..).zip(&scopes).map(|(own, scope)| scope.unwrap_or(own)).collect();
        let (order, batches) = schedule(&units, names.len() + ops.len(), &edges);
        let arranged: Vec<OpId> = order.iter().map(|&slot| ops[slot as usize]).collect();
        ops.copy_from_slice(&arranged);
        batches.into_iter().filter_map(|(unit, span)| Some((*names.get(unit as usize)?, span))).collect()
    }
}

/// Gives a scope the ops without one that lie between two of its own, as those that a converter inserts do.
fn absorb_loose_ops(scopes: &mut [Option<u32>], edges: &[(u32, u32)]) {
    let own = |slot: usize| scopes[slot].map(|scope| (slot, scope));
    let mut latest_before: Vec<_> = (0..scopes.len()).map(own).collect();
    let mut earliest_after = latest_before.clone();
    let slots = || edges.iter().map(|&(from, to)| (from as usize, to as usize));
    for (from, to) in slots().filter(|&(_, to)| scopes[to].is_none()) {
        latest_before[to] = latest_before[to].max(latest_before[from]);
    }
    for (from, to) in slots().rev().filter(|&(from, _)| scopes[from].is_none()) {
        earliest_after[from] = earliest_after[from].into_iter().chain(earliest_after[to]).min();
    }
    for ((scope, before), after) in scopes.iter_mut().zip(latest_before).zip(earliest_after) {
        *scope = before.zip(after).filter(|(before, after)| before.1 == after.1).map(|(before, _)| before.1);
    }
}

/// Runs whole units while any is ready, and otherwise what is ready of the most urgent one.
/// Returns the order, and each unit that ran with its stretch of it.
fn schedule(units: &[u32], unit_count: usize, edges: &[(u32, u32)]) -> (Vec<u32>, Vec<(u32, Range<usize>)>) {
    let unit_of = |slot: u32| units[slot as usize] as usize;
    let successors = Lists::new(units.len(), edges.iter().copied());
    let (mut op_waits, mut unit_waits) = (vec![0u32; units.len()], vec![0u32; unit_count]);
    let mut steps_to_end = vec![0u32; units.len()];
    for &(from, to) in edges.iter().rev() {
        op_waits[to as usize] += 1;
        unit_waits[unit_of(to)] += u32::from(unit_of(from) != unit_of(to));
        steps_to_end[from as usize] = steps_to_end[from as usize].max(steps_to_end[to as usize] + 1);
    }
    let mut ready_ops = vec![BinaryHeap::new(); unit_count];
    let mut ready_units = BinaryHeap::new();
    let mut urgent = BinaryHeap::new();
    for slot in (0..units.len() as u32).filter(|&slot| op_waits[slot as usize] == 0) {
        if unit_waits[unit_of(slot)] > 0 {
            urgent.push((steps_to_end[slot as usize], Reverse(slot)));
        } else if ready_ops[unit_of(slot)].is_empty() {
            ready_units.push(Reverse(slot));
        }
        ready_ops[unit_of(slot)].push(Reverse(slot));
    }

    let (mut order, mut batches) = (Vec::with_capacity(units.len()), Vec::new());
    let mut done = vec![false; units.len()];
    while let Some(Reverse(first)) = ready_units.pop().or_else(|| urgent.pop().map(|(_, slot)| slot)) {
        if done[first as usize] {
            continue;
        }
        let (unit, start) = (unit_of(first), order.len());
        while let Some(Reverse(slot)) = ready_ops[unit].pop() {
            done[slot as usize] = true;
            order.push(slot);
            for &next in &successors[slot] {
                let other = unit_of(next);
                op_waits[next as usize] -= 1;
                unit_waits[other] -= u32::from(other != unit);
                if op_waits[next as usize] == 0 {
                    ready_ops[other].push(Reverse(next));
                }
                if other != unit && unit_waits[other] == 0 {
                    ready_units.extend(ready_ops[other].peek().copied());
                } else if other != unit && op_waits[next as usize] == 0 {
                    urgent.push((steps_to_end[next as usize], Reverse(next)));
                }
            }
        }
        batches.push((unit as u32, start..order.len()));
    }
    (order, batches)
}
