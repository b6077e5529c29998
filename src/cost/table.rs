//! The rows of the cost table: ops, groups or op types.

use std::borrow::Cow;
use std::sync::Arc;

use itertools::Itertools;

use super::{Cost, Costs};
use crate::model::{Lowering, Model, OpId};
use crate::report::counted;
use crate::scene::{Item, Outline};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Breakdown {
    #[default]
    Op,
    /// Groups at every depth, so that a group's cost includes that of the groups inside it
    Group,
    Type,
}

#[derive(Clone, Debug)]
pub struct Row {
    /// None for a type.
    pub item: Option<Item>,
    pub name: String,
    /// The type of an op, or the number of ops in anything else.
    pub kind: Cow<'static, str>,
    pub cost: Cost,
}

impl Costs {
    /// In the order of the model. `outline` is called only for groups.
    pub fn rows(&self, model: &Model, breakdown: Breakdown, outline: impl FnOnce() -> Arc<Outline>) -> Vec<Row> {
        let works = |op: &OpId| !matches!(model[*op].lowering, Lowering::Marker);
        let together = |item, name: &str, ops: &[OpId]| {
            let kind = counted(ops.iter().copied().filter(works).count(), "op").into();
            Row { item, name: name.to_owned(), kind, cost: self.sum(ops.iter().copied()) }
        };
        let ops = model.op_ids().filter(works);
        match breakdown {
            Breakdown::Op => {
                let row = |op: OpId| {
                    let kind = model[op].variant.as_ref().unwrap_or(&model[op].op_type).clone();
                    Row { item: Some(Item::Op(op)), name: model.op_label(op).into_owned(), kind, cost: self[op] }
                };
                ops.map(row).collect()
            }
            Breakdown::Group => {
                let outline = outline();
                outline.ids().map(|id| together(Some(Item::Group(id)), &outline[id].path, outline.ops(id))).collect()
            }
            Breakdown::Type => {
                let types = ops.into_group_map_by(|&op| model[op].title()).into_iter().sorted_by_key(|(_, ops)| ops[0]);
                types.map(|(name, ops)| together(None, name, &ops)).collect()
            }
        }
    }
}
