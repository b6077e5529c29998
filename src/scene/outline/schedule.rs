//! Finds an order of execution that keeps the ops of each scope together, one level of scopes at a time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::layout::Lists;
use crate::model::{Category, Model, OpId, Semantics};
use crate::scene::wiring::{self, Wiring};

/// The most ops that leave their own scopes to keep another in one piece.
const MOST_STRAYS: usize = 24;

pub(super) struct Scheduler<'a> {
    model: &'a Model,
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
        let order: Vec<OpId> = successors.flow_order().into_iter().map(|slot| ops[slot as usize]).collect();
        self.rehome_quantisers(&order);
        order
    }

    /// A quantiser names its ops after the tensors they read, or not at all. They belong with the ops they serve.
    fn rehome_quantisers(&mut self, order: &[OpId]) {
        let (model, wiring) = (self.model, self.wiring);
        let mut inserted = FxHashSet::default();
        for &op in order {
            let category = wiring::steps(model, op).iter().map(Semantics::category).min();
            let follows = || {
                wiring.feeders(model, op).map(|feeder| inserted.contains(&feeder)).reduce(|a, b| a && b) == Some(true)
            };
            let is_helper = category > Some(Category::Layer) && self.rest[op.index()].is_empty() && follows();
            if category == Some(Category::Quantization) || is_helper {
                inserted.insert(op);
            }
        }
        for &op in order.iter().rev().filter(|op| inserted.contains(op)) {
            let scopes = wiring.fed(model, op).map(|reader| self.served_scope(reader));
            if let Some(scope) = scopes.reduce(common_scope).filter(|scope| !scope.is_empty()) {
                self.rest[op.index()] = scope;
            }
        }
    }

    /// An op's scope or, if it has none, that of its first reader.
    fn served_scope(&self, op: OpId) -> &'a str {
        let mut scopes =
            [op].into_iter().chain(self.wiring.fed(self.model, op).take(1)).map(|op| self.rest[op.index()]);
        scopes.find(|scope| !scope.is_empty()).unwrap_or_default()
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
        let (order, batches) = Run::new(&units, names.len() + ops.len(), &edges).finish();
        let arranged: Vec<OpId> = order.iter().map(|&slot| ops[slot as usize]).collect();
        ops.copy_from_slice(&arranged);
        batches.into_iter().filter_map(|(unit, span)| Some((*names.get(unit)?, span))).collect()
    }
}

fn common_scope<'a>(a: &'a str, b: &'a str) -> &'a str {
    let shared = a.split('/').zip(b.split('/')).take_while(|(a, b)| a == b);
    &a[..shared.map(|(level, _)| level.len() + 1).sum::<usize>().saturating_sub(1)]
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
struct Run<'a> {
    units: &'a [u32],
    members: Lists,
    successors: Lists,
    predecessors: Lists,
    steps_to_end: Vec<u32>,
    /// The edges that an op still waits for, and those from other units that a unit does.
    op_waits: Vec<u32>,
    unit_waits: Vec<u32>,
    /// By unit.
    ready_ops: Vec<BinaryHeap<Reverse<u32>>>,
    /// An op of each unit that waits for no other.
    ready_units: BinaryHeap<Reverse<u32>>,
    /// The ready ops of units that do wait.
    urgent: BinaryHeap<(u32, Reverse<u32>)>,
    done: Vec<bool>,
    order: Vec<u32>,
}

impl<'a> Run<'a> {
    fn new(units: &'a [u32], unit_count: usize, edges: &[(u32, u32)]) -> Self {
        let count = units.len();
        let mut run = Self {
            units,
            members: Lists::by_key(unit_count, units.iter().copied()),
            successors: Lists::new(count, edges.iter().copied()),
            predecessors: Lists::new(count, edges.iter().map(|&(from, to)| (to, from))),
            steps_to_end: vec![0; count],
            op_waits: vec![0; count],
            unit_waits: vec![0; unit_count],
            ready_ops: vec![BinaryHeap::new(); unit_count],
            ready_units: BinaryHeap::new(),
            urgent: BinaryHeap::new(),
            done: vec![false; count],
            order: Vec::with_capacity(count),
        };
        for (from, to) in edges.iter().rev().map(|&(from, to)| (from as usize, to as usize)) {
            run.op_waits[to] += 1;
            run.unit_waits[units[to] as usize] += u32::from(units[from] != units[to]);
            run.steps_to_end[from] = run.steps_to_end[from].max(run.steps_to_end[to] + 1);
        }
        for slot in 0..count as u32 {
            if run.op_waits[slot as usize] == 0 {
                run.set_ready(slot);
            }
        }
        run
    }

    fn unit_of(&self, slot: u32) -> usize {
        self.units[slot as usize] as usize
    }

    fn set_ready(&mut self, slot: u32) {
        let unit = self.unit_of(slot);
        if self.unit_waits[unit] > 0 {
            self.urgent.push((self.steps_to_end[slot as usize], Reverse(slot)));
        } else if self.ready_ops[unit].is_empty() {
            self.ready_units.push(Reverse(slot));
        }
        self.ready_ops[unit].push(Reverse(slot));
    }

    fn run_op(&mut self, slot: u32) {
        if std::mem::replace(&mut self.done[slot as usize], true) {
            return;
        }
        self.order.push(slot);
        for at in 0..self.successors[slot].len() {
            let next = self.successors[slot][at];
            let unit = self.unit_of(next);
            if unit != self.unit_of(slot) {
                self.unit_waits[unit] -= 1;
                if self.unit_waits[unit] == 0 {
                    self.ready_units.push(Reverse(next));
                }
            }
            self.op_waits[next as usize] -= 1;
            if self.op_waits[next as usize] == 0 {
                self.set_ready(next);
            }
        }
    }

    /// The ops of other units that a unit waits for, if they are few and can run before it.
    /// Running those early, outside their scope, is better than cutting the unit in two.
    fn few_obstacles(&self, unit: usize) -> Option<Vec<u32>> {
        let members = &self.members[unit as u32];
        let waited_for = |slot: u32| self.predecessors[slot].iter().copied().filter(|&from| !self.done[from as usize]);
        let mut pending: Vec<u32> = members.iter().flat_map(|&slot| waited_for(slot)).collect();
        pending.retain(|&slot| self.unit_of(slot) != unit);
        let mut obstacles = Vec::new();
        while let Some(slot) = pending.pop() {
            if self.unit_of(slot) == unit || obstacles.len() > (members.len() / 8).min(MOST_STRAYS) {
                return None;
            }
            if !obstacles.contains(&slot) {
                obstacles.push(slot);
                pending.extend(waited_for(slot));
            }
        }
        obstacles.sort_unstable();
        Some(obstacles)
    }

    /// Returns the order, and each unit that ran with its stretch of it.
    fn finish(mut self) -> (Vec<u32>, Vec<(usize, Range<usize>)>) {
        let mut batches = Vec::new();
        let mut is_begun = vec![false; self.unit_waits.len()];
        while let Some(Reverse(first)) = self.ready_units.pop().or_else(|| self.urgent.pop().map(|(_, slot)| slot)) {
            let unit = self.unit_of(first);
            if self.ready_ops[unit].is_empty() || (self.done[first as usize] && self.unit_waits[unit] > 0) {
                continue;
            }
            if !std::mem::replace(&mut is_begun[unit], true) && self.unit_waits[unit] > 0 {
                self.few_obstacles(unit).into_iter().flatten().for_each(|slot| self.run_op(slot));
            }
            let start = self.order.len();
            while let Some(Reverse(slot)) = self.ready_ops[unit].pop() {
                self.run_op(slot);
            }
            batches.push((unit, start..self.order.len()));
        }
        (self.order, batches)
    }
}
