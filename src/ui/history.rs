//! Where the user has been, for Back and Forward.

use crate::model::GraphId;
use crate::scene::Item;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    pub graph: GraphId,
    pub selected: Option<Item>,
}

#[derive(Default)]
pub struct History {
    behind: Vec<Place>,
    ahead: Vec<Place>,
}

impl History {
    pub fn record(&mut self, from: Place, to: Place) {
        // Having nothing selected is not worth going back to, unless it was in another graph.
        if from != to && (from.selected.is_some() || from.graph != to.graph) {
            self.behind.push(from);
            self.ahead.clear();
        }
    }

    pub fn can_go_back(&self) -> bool {
        !self.behind.is_empty()
    }

    pub fn can_go_forward(&self) -> bool {
        !self.ahead.is_empty()
    }

    pub fn back(&mut self, from: Place) -> Option<Place> {
        self.behind.pop().inspect(|_| self.ahead.push(from))
    }

    pub fn forward(&mut self, from: Place) -> Option<Place> {
        self.ahead.pop().inspect(|_| self.behind.push(from))
    }
}
