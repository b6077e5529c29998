//! Moves the values of small tensors around. Slicing, gathering, tiling and transposing are all one operation here.

use std::sync::Arc;

use crate::shapes::value::MAX_VALUES;
use crate::shapes::{Info, Shape, Value};

/// For each axis of a result, what each position along it adds to the index of the source element.
pub struct Picks(pub Vec<Vec<usize>>);

impl Picks {
    /// Every element of a small tensor, in order.
    pub fn all(shape: &Shape) -> Option<Self> {
        let sizes = small_sizes(shape)?;
        let stride = |axis: usize| sizes[axis + 1..].iter().product::<usize>();
        Some(Self(
            sizes.iter().enumerate().map(|(axis, &size)| (0..size).map(|at| at * stride(axis)).collect()).collect(),
        ))
    }

    /// Keeps these positions along one axis.
    pub fn keep(mut self, axis: usize, positions: impl IntoIterator<Item = usize>) -> Option<Self> {
        let along = self.0.get_mut(axis)?;
        *along = positions.into_iter().take(MAX_VALUES + 1).map(|at| along.get(at).copied()).collect::<Option<_>>()?;
        Some(self)
    }

    /// Repeats `shape`, whose first axis lies at `offset`, until it fills `result`.
    pub fn repeating(shape: &Shape, offset: usize, result: &Shape) -> Option<Self> {
        let own = Self::all(shape)?.0;
        let along = |(column, size): (usize, usize)| match column.checked_sub(offset).and_then(|axis| own.get(axis)) {
            Some(positions) => positions.iter().copied().cycle().take(size).collect(),
            None => vec![0; size],
        };
        Some(Self(small_sizes(result)?.into_iter().enumerate().map(along).collect()))
    }

    pub fn from(&self, values: &[Value]) -> Option<Arc<[Value]>> {
        let mut indices = vec![0];
        for along in &self.0 {
            indices = indices.iter().flat_map(|base| along.iter().map(move |offset| base + offset)).collect();
            if indices.len() > MAX_VALUES {
                return None;
            }
        }
        indices.into_iter().map(|index| values.get(index).cloned()).collect()
    }
}

/// The sizes of a tensor small enough for its values to be followed.
pub fn small_sizes(shape: &Shape) -> Option<Vec<usize>> {
    let small = |size: i64| usize::try_from(size).ok().filter(|&size| size <= MAX_VALUES);
    let sizes: Vec<_> = shape.sizes().map(|size| small(size.int()?)).collect::<Option<_>>()?;
    sizes.iter().try_fold(1, |count, &size| Some(count * size.max(1)).filter(|&count| count <= MAX_VALUES))?;
    Some(sizes)
}

/// A result whose values are kept only if there are as many as its shape says.
pub fn with_values(shape: impl Into<Shape>, values: Option<Arc<[Value]>>) -> Info {
    let shape = shape.into();
    let values = values.filter(|values| values.len() <= MAX_VALUES && shape.element_count().is(values.len() as i64));
    Info { values, ..shape.into() }
}
