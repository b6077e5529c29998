//! Reads the ops that are left in a file which is cut short. The last ops come first in a file.

use std::sync::LazyLock;

use super::CATALOG;

use super::graph::slot::*;
use crate::formats::flatbuffer::{Holds, Layouts, Table, Vector};

static OP: LazyLock<Layouts> = LazyLock::new(|| {
    let fields = [
        (INPUTS, Holds::Ints),
        (PARAMETER, Holds::Union),
        (NAME, Holds::Text),
        (OUTPUTS, Holds::Ints),
        (TYPE, Holds::Int),
        (DEFAULT_LAYOUT, Holds::Byte),
    ];
    Layouts::new(&fields, &[OUTPUTS])
});

/// The table of an op whose field list is lost, in a graph of this many tensors.
pub fn op<'a>(ops: &Vector<'a, Table<'a>>, index: usize, tensors: usize) -> Option<Table<'a>> {
    ops.deduce(index, &OP, |op| {
        let are_tensors =
            |slot| op.vector::<i32>(slot).iter().all(|tensor| (-1..tensors as i64).contains(&tensor.into()));
        are_tensors(INPUTS)
            && are_tensors(OUTPUTS)
            && op.get::<i32>(TYPE).is_none_or(|number| (0..1 << 16).contains(&number))
            && op.get::<u8>(PARAMETER) != Some(0)
            && op.get(DEFAULT_LAYOUT).is_none_or(|layout: u8| CATALOG.member("Layout", layout.into()).is_some())
    })
}
