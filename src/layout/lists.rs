//! Many short lists of indices in two allocations.

use std::ops::Index;

#[derive(Clone, Debug, Default)]
pub(crate) struct Lists {
    starts: Vec<u32>,
    values: Vec<u32>,
}

impl Lists {
    /// Sorts `(list, value)` pairs into `count` lists, keeping their order.
    pub fn new(count: usize, pairs: impl Iterator<Item = (u32, u32)> + Clone) -> Self {
        let mut starts = vec![0u32; count + 2];
        pairs.clone().for_each(|(list, _)| starts[list as usize + 2] += 1);
        for list in 2..starts.len() {
            starts[list] += starts[list - 1];
        }
        let mut values = vec![0; starts[count + 1] as usize];
        pairs.for_each(|(list, value)| {
            let next = &mut starts[list as usize + 1];
            values[*next as usize] = value;
            *next += 1;
        });
        starts.pop();
        Self { starts, values }
    }

    /// For each key, the positions at which it occurs.
    pub fn by_key(count: usize, keys: impl Iterator<Item = u32> + Clone) -> Self {
        Self::new(count, keys.zip(0..))
    }

    pub fn count(&self) -> u32 {
        self.starts.len().saturating_sub(1) as u32
    }

    pub fn list_mut(&mut self, list: u32) -> &mut [u32] {
        &mut self.values[self.starts[list as usize] as usize..self.starts[list as usize + 1] as usize]
    }

    /// All the lists, end to end.
    pub fn values(&self) -> &[u32] {
        &self.values
    }

    /// Reading the lists as successors: an order in which every edge runs forward, except one of each cycle.
    /// Indices that are already in such an order keep it.
    pub fn flow_order(&self) -> Vec<u32> {
        let mut waiting = vec![0u32; self.count() as usize];
        self.values.iter().for_each(|&to| waiting[to as usize] += 1);
        let mut done = vec![false; waiting.len()];
        let mut order = Vec::with_capacity(waiting.len());
        let mut ready = Vec::new();
        // The first round takes whatever is ready; the second forces its way into each cycle at the lowest index.
        for force in [false, true] {
            for next in 0..self.count() {
                if !done[next as usize] && (force || waiting[next as usize] == 0) {
                    ready.push(next);
                }
                while let Some(at) = ready.pop() {
                    done[at as usize] = true;
                    order.push(at);
                    for &to in &self[at] {
                        waiting[to as usize] -= 1;
                        if waiting[to as usize] == 0 && !done[to as usize] && (force || to < next) {
                            ready.push(to);
                        }
                    }
                }
            }
        }
        order
    }
}

impl Index<u32> for Lists {
    type Output = [u32];
    fn index(&self, list: u32) -> &[u32] {
        &self.values[self.starts[list as usize] as usize..self.starts[list as usize + 1] as usize]
    }
}
