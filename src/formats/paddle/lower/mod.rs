//! Lowers Paddle's ops to neutral semantics. Ops go by their ProgramDesc names, and roles by any of their spellings.

mod create;
mod detection;
mod dialect;
mod index;
mod layers;
mod math;
mod node;
mod reduce;
mod shape;
mod spatial;
mod transformer;

pub use self::dialect::Dialect;
use self::node::{Node, Rule, Site};
use super::pir::signature;
use crate::model::{Builder, Lowering};

/// Each family lowers the ops that it knows, and gives None for the rest.
const FAMILIES: [fn(&str) -> Option<Rule>; 9] = [
    math::rule,
    layers::rule,
    shape::rule,
    spatial::rule,
    index::rule,
    reduce::rule,
    create::rule,
    detection::rule,
    transformer::rule,
];

/// Lowers every op that is still opaque.
pub fn all(builder: &mut Builder, dialect: Dialect) {
    for id in builder.op_ids() {
        let op = &builder[id];
        if !matches!(op.lowering, Lowering::Opaque) || op.is_damaged() {
            continue;
        }
        let name = match dialect.is_pir {
            true => signature::of(op.title()).map_or(op.title().trim_end_matches('_'), |known| known.lowered_as),
            false => op.title(),
        };
        let Some(rule) = FAMILIES.iter().find_map(|family| family(name)) else { continue };
        let site = Site::new(builder, op, name, dialect);
        let lowering = match (op.output(0), create::literal(&Node::early(op, &site))) {
            (Some(output), Some(literal)) => {
                literal.store(builder, output);
                Lowering::Marker
            }
            _ => node::lower(op, site, rule),
        };
        builder.op_mut(id).lowering = lowering;
    }
}
