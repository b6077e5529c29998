//! What a panel can ask of the window.

use std::path::{Path, PathBuf};

use super::command::Command;
use super::samples::Sample;
use crate::model::GraphId;
use crate::scene::{GroupId, Item};
use crate::shapes::InputSizes;

/// Writes a file, off the UI thread.
pub type Write = Box<dyn FnOnce(&Path) -> Result<(), String> + Send>;

/// Panels push these, and the window applies them once the frame is built.
pub enum Action {
    /// Shows an item, or the model, in the inspector, and leaves the graph where it is.
    Select(Option<Item>),
    /// Selects an item, enters its graph, opens the groups round it and brings it into view.
    Reveal(Item),
    /// As `Reveal`, for an item of the model being compared with.
    RevealOther(Item),
    /// Goes to a finding, by its position in the analysis.
    ShowFinding(usize),
    Enter(GraphId),
    SetOpen(GroupId, bool),
    SetSizes(InputSizes),
    SetTarget(Option<String>),
    SwitchRule {
        name: &'static str,
        on: bool,
    },
    Search(String),
    ClearMarks,
    ClearHeat,
    Open(PathBuf),
    CompareWith(PathBuf),
    OpenSample(&'static Sample),
    /// Asks where to save, then writes there. The open models' own files are refused.
    Save {
        title: String,
        file_name: String,
        write: Write,
    },
    /// A passing line in the status bar.
    Notify(String),
    Command(Command),
}
