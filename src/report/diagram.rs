//! An op's operands in aligned columns, with the sizes that matter marked.

use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::plain;
use crate::analysis::Analysis;
use crate::model::{OpId, TensorId};
use crate::shapes::{Aligned, AxesFact, Axis, BroadcastFact};

/// More operands than this are left out.
const MAX_ROWS: usize = 8;

/// Rows of a label and cells, drawn in a fixed-width font.
pub struct Diagram {
    rows: Vec<(String, Vec<String>)>,
}

impl Diagram {
    /// The broadcast or the axes of an op or, if it has neither, its operands' types and shapes.
    pub fn of(analysis: &Analysis, op: OpId) -> Self {
        let facts = &analysis.shapes[op];
        let diagram = match (facts.stretching(), facts.axes.as_deref()) {
            (_, Some(axes)) => Self::axes(analysis, axes),
            (Some(broadcast), _) if facts.conflict.is_none() || broadcast.clash.is_some() => {
                Some(Self::broadcast(analysis, broadcast))
            }
            _ => None,
        };
        diagram.unwrap_or_else(|| Self::operands(analysis, op))
    }

    fn broadcast(analysis: &Analysis, fact: &BroadcastFact) -> Self {
        let row = |operand: &Aligned| {
            let cell = |column: usize| match (operand.axis_at(column), operand.stretched.contains(&column)) {
                (Some(_), true) => "<1>".to_owned(),
                (None, true) => "<>".to_owned(),
                (axis, false) => axis.map_or(String::new(), |axis| axis.size.to_string()),
            };
            (name(analysis, operand.tensor), (0..fact.rank).map(cell).collect())
        };
        let mut rows = fact.operands.iter().take(MAX_ROWS).map(row).collect_vec();
        rows.push(match &fact.result {
            Some(result) => ("result".into(), result.sizes().map(ToString::to_string).collect()),
            None => (String::new(), marks(fact.rank, fact.clash.as_slice())),
        });
        Self { rows }
    }

    fn axes(analysis: &Analysis, fact: &AxesFact) -> Option<Self> {
        let shape = fact.shape.as_ref()?;
        let label = |(position, axis): (usize, &Axis)| {
            axis.role.map_or(position.to_string(), |role| format!("{position}:{}", role.name()))
        };
        let mut rows = vec![
            ("axis".into(), shape.iter().enumerate().map(label).collect_vec()),
            (name(analysis, fact.input), shape.sizes().map(ToString::to_string).collect()),
            (String::new(), marks(shape.len(), &fact.resolved)),
        ];
        if let Some(axis) = fact.out_of_range() {
            for ((_, cells), extra) in rows.iter_mut().zip([axis.to_string(), "none".into(), "^^^".into()]) {
                cells.push(extra);
            }
        }
        Some(Self { rows })
    }

    fn operands(analysis: &Analysis, op: OpId) -> Self {
        let row = |tensor: TensorId| {
            let info = &analysis.shapes[tensor];
            let values = info.values_text().filter(|text| text.len() <= 60).map(|text| format!("= {text}"));
            let cells = [info.dtype.map_or("?".into(), |dtype| dtype.to_string()), info.shape_text()];
            (name(analysis, Some(tensor)), cells.into_iter().chain(values).collect())
        };
        Self { rows: analysis.model[op].input_tensors().take(MAX_ROWS).map(row).collect() }
    }

    pub fn lines(&self) -> Vec<String> {
        let label_width = self.rows.iter().map(|(label, _)| label.width()).max().unwrap_or(0);
        let width = |column: usize| {
            self.rows.iter().filter_map(|(_, cells)| Some(cells.get(column)?.width())).max().unwrap_or(0)
        };
        let line = |(label, cells): &(String, Vec<String>)| {
            let cells = cells
                .iter()
                .enumerate()
                .map(|(column, cell)| format!("{}{cell}", " ".repeat(width(column) - cell.width())))
                .join("  ");
            format!("{label}{}  {cells}", " ".repeat(label_width - label.width())).trim_end().to_owned()
        };
        self.rows.iter().map(line).filter(|line| !line.is_empty()).collect()
    }
}

fn name(analysis: &Analysis, tensor: Option<TensorId>) -> String {
    tensor.map_or("constant".into(), |tensor| plain(&analysis.model[tensor].name).into_owned())
}

fn marks(count: usize, marked: &[usize]) -> Vec<String> {
    (0..count).map(|column| if marked.contains(&column) { "^^^" } else { "" }.to_owned()).collect()
}
