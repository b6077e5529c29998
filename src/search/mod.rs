//! Finds ops and tensors by what the user types, or by a runtime's error message.
//!
//! ```no_run
//! use opscope::analysis::{Analysis, Options};
//! use opscope::search::Index;
//!
//! let analysis = Analysis::open("model.onnx", Options::default())?;
//! for hit in Index::new(&analysis).search(&analysis, "conv 1x64x56x56").hits {
//!     println!("{}: {}", hit.found.name(&analysis), hit.reason(&analysis));
//! }
//! # Ok::<(), opscope::analysis::Error>(())
//! ```

mod index;
mod message;
mod query;
mod trace;

use std::borrow::Cow;

pub use index::Index;

use crate::analysis::Analysis;
use crate::checks::Rule;
use crate::model::{OpId, TensorId};
use crate::shapes::Place;
use index::Field;

#[derive(Clone, Debug, Default)]
pub struct Results {
    /// The best first.
    pub hits: Vec<Hit>,
    /// The text was read as a runtime's message, not as words to match.
    pub is_message: bool,
    /// A rule that accounts for the message, but has no finding at the current input sizes and target.
    silent_rule: Option<&'static Rule>,
}

#[derive(Clone, Debug)]
pub struct Hit {
    pub found: Found,
    /// The position in [`Analysis::findings`] of the finding that explains a message.
    pub finding: Option<usize>,
    why: Why,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Found {
    Op(OpId),
    Tensor(TensorId),
    /// A message about the file as a whole. The hit's finding says what is wrong.
    File,
}

#[derive(Clone, Debug)]
enum Why {
    Field(Field),
    Clues(String),
}

impl Results {
    /// What to tell the user where the hits do not speak for themselves.
    pub fn advice(&self) -> Option<String> {
        const NEXT: &str = "Give the input sizes and the target of the failing run.";
        match self.silent_rule {
            Some(rule) => Some(format!("The message is that of {}, which finds nothing here. {NEXT}", rule.name)),
            None if !self.hits.is_empty() => None,
            None if self.is_message => Some(format!("The message points to nothing in this model. {NEXT}")),
            None => Some("Nothing matches.".to_owned()),
        }
    }
}

impl Found {
    /// The op's type, or what kind of tensor it is.
    pub fn kind(self, Analysis { model, .. }: &Analysis) -> &str {
        match self {
            Self::Op(op) => model[op].title(),
            Self::Tensor(tensor) if model[tensor].is_input => "Input",
            Self::Tensor(tensor) if model[tensor].constant.is_some() => "Constant",
            Self::Tensor(_) => "Tensor",
            Self::File => "File",
        }
    }

    pub fn name(self, Analysis { model, .. }: &Analysis) -> Cow<'_, str> {
        match self {
            Self::Op(op) => model.op_label(op),
            Self::Tensor(tensor) => model[tensor].name.as_str().into(),
            Self::File => model.path.file_name().unwrap_or_default().to_string_lossy(),
        }
    }
}

impl Hit {
    /// What matched where that is not the name or the type, and otherwise the number and the shape.
    pub fn reason(&self, analysis: &Analysis) -> String {
        let Analysis { model, shapes, .. } = analysis;
        let typed = |tensor: TensorId| {
            let dtype = shapes[tensor].dtype.map_or(String::new(), |dtype| format!("{dtype} "));
            dtype + &shapes[tensor].shape_text()
        };
        let (field, id) = match (&self.why, self.found) {
            (Why::Clues(clues), _) => return clues.clone(),
            (Why::Field(field), Found::Op(op)) => (*field, op),
            (_, Found::Tensor(tensor)) => return typed(tensor),
            (_, Found::File) => return String::new(),
        };
        let op = &model[id];
        let detail = match field {
            Field::Attribute(position) => index::attributes(analysis, id).nth(position.into()),
            Field::Scope => Some(format!("in {}", model.scope(id))),
            Field::Shape(slot) | Field::Dtype(slot) => op.output(slot.into()).map(typed),
            _ => op.output_tensors().next().map(typed),
        };
        let graph = model[op.graph].owner.map_or(String::new(), |_| format!(" of {}", model[op.graph].name));
        format!("#{}{graph}  {}", op.index, detail.unwrap_or_default())
    }
}

impl From<Place> for Found {
    fn from(place: Place) -> Self {
        match place {
            Place::Op(op) => Self::Op(op),
            Place::Tensor(tensor) => Self::Tensor(tensor),
        }
    }
}
