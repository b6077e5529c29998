//! Every command with its label and keys. Menus, shortcuts and the help page are all made from this list.

use egui::{Context, Key, KeyboardShortcut, Modifiers};

const PLAIN: Modifiers = Modifiers::NONE;
const SHIFT: Modifiers = Modifiers::SHIFT;
const ALT: Modifiers = Modifiers::ALT;
const CTRL: Modifiers = Modifiers::COMMAND;
const CTRL_SHIFT: Modifiers = CTRL.plus(SHIFT);

/// One line of a menu.
#[derive(Clone, Copy)]
pub enum Entry {
    Command(Command),
    Separator,
    RecentFiles,
}

macro_rules! menus {
    ($($menu:literal { $([$($name:ident $label:literal $($modifiers:ident + $key:ident)|* $(, then $extra:ident)?;)*])* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Command { $($($($name,)*)*)* }

        /// Each menu's title and lines. Every group of lines ends with a separator.
        pub const MENUS: &[(&str, &[Entry])] =
            &[$(($menu, &[$($(Entry::Command(Command::$name), $(Entry::$extra,)?)* Entry::Separator,)*])),*];

        impl Command {
            const ALL: &[Command] = &[$($($(Self::$name,)*)*)*];

            pub fn label(self) -> &'static str {
                match self { $($($(Self::$name => $label,)*)*)* }
            }

            /// The first is the one that menus show.
            fn shortcuts(self) -> &'static [KeyboardShortcut] {
                match self {
                    $($($(Self::$name => const { &[$(KeyboardShortcut::new($modifiers, Key::$key)),*] },)*)*)*
                }
            }
        }
    };
}

menus! {
    "File" {
        [
            Open "Open…" CTRL + O;
            OpenPath "Open by path…" CTRL + L, then RecentFiles;
            Reload "Reload" PLAIN + F5 | CTRL + R;
        ]
        [
            ExportSvg "Export as SVG…" CTRL + E;
            ExportPng "Export as PNG…" CTRL_SHIFT + E;
            CopyReport "Copy report" CTRL_SHIFT + R;
        ]
        [
            Close "Close model" CTRL + W;
            Quit "Quit" CTRL + Q;
        ]
    }
    "Go" {
        [
            Search "Search" CTRL + F;
            NextFinding "Next finding" PLAIN + F8;
            PreviousFinding "Previous finding" SHIFT + F8;
        ]
        [
            Back "Back" ALT + ArrowLeft;
            Forward "Forward" ALT + ArrowRight;
            GoToInputs "Go to the inputs" PLAIN + Home;
            EnterGraph "Enter sub-graph" ALT + ArrowDown;
            LeaveGraph "Leave sub-graph" ALT + ArrowUp;
        ]
        [
            EditSizes "Edit input sizes" CTRL + I;
            GoToInspector "Go to the inspector" PLAIN + F6;
            CopyName "Copy name" PLAIN + C;
            Deselect "Deselect" PLAIN + Escape;
        ]
    }
    "Graph" {
        [
            PickBroadcasts "Pick out broadcasts" PLAIN + B;
            PickReductions "Pick out reduce axes" PLAIN + R;
        ]
        [
            ToggleFold "Fold or unfold group" PLAIN + G;
            FoldAll "Fold all groups" CTRL + G;
            UnfoldAll "Unfold all groups" CTRL_SHIFT + G;
            ShowArithmetic "Show shape arithmetic" PLAIN + A;
            Horizontal "Left to right" PLAIN + L;
        ]
        [
            FocusUpstream "Focus on what feeds it" PLAIN + U;
            FocusDownstream "Focus on what it feeds" PLAIN + D;
            FocusNeighbours "Focus on its neighbours" PLAIN + N;
            ClearFocus "Show the whole graph" PLAIN + W;
        ]
    }
    "View" {
        [
            Fit "Fit the graph" PLAIN + Space;
            ZoomIn "Zoom in" CTRL + Plus | CTRL + Equals;
            ZoomOut "Zoom out" CTRL + Minus;
            ActualSize "Actual size" CTRL + Num0;
        ]
        [
            ShowFindings "Findings" CTRL + Num1;
            ShowOutline "Outline" CTRL + Num2;
            Sidebar "Sidebar" CTRL + B;
            Inspector "Inspector" CTRL_SHIFT + B;
        ]
        [
            SystemTheme "System theme";
            LightTheme "Light theme";
            DarkTheme "Dark theme";
        ]
        [
            LargerInterface "Larger interface";
            SmallerInterface "Smaller interface";
        ]
    }
    "Tools" {
        [
            Cost "Cost table" CTRL + Num3;
            ScanWeights "Scan weights" CTRL + Num4;
        ]
        [
            Compare "Compare with…" CTRL + D;
            Differences "Differences" CTRL + Num5;
            StopComparing "Stop comparing";
        ]
        [
            MarkForCut "Mark for cut" PLAIN + M;
            Cut "Cut out a part…" CTRL + K;
        ]
    }
    "Help" {
        [
            Shortcuts "Keys and mouse" PLAIN + F1;
            Rules "Rules" PLAIN + F2;
        ]
    }
}

impl Command {
    pub fn shortcut_text(self, ctx: &Context) -> Option<String> {
        self.shortcuts().first().map(|shortcut| ctx.format_shortcut(shortcut))
    }

    pub fn opens_a_field(self) -> bool {
        matches!(self, Self::Open | Self::OpenPath | Self::Search | Self::EditSizes)
    }

    /// The label and its shortcut, for a tooltip.
    pub fn hint(self, ctx: &Context) -> String {
        match self.shortcut_text(ctx) {
            Some(keys) => format!("{} ({keys})", self.label()),
            None => self.label().to_owned(),
        }
    }

    /// Takes the command whose keys were just pressed. Keys that the widget in focus needs are left to it.
    pub fn pressed(ctx: &Context, focus: Focus) -> Option<Self> {
        let mut bindings: Vec<_> = Self::ALL
            .iter()
            .flat_map(|&command| command.shortcuts().iter().map(move |shortcut| (command, shortcut)))
            .filter(|(_, shortcut)| !focus.needs(shortcut))
            .collect();
        // egui lets F8 match Shift+F8, so the longer chord has to be tried first.
        bindings.sort_by_key(|(_, shortcut)| !(shortcut.modifiers.shift || shortcut.modifiers.alt));
        ctx.input_mut(|input| bindings.into_iter().find(|(_, shortcut)| input.consume_shortcut(shortcut)))
            .map(|(command, _)| command)
    }
}

/// Whether a command can run now.
#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Disabled,
    Ready,
    /// It switches something that is on or off.
    Checked(bool),
}

/// What had the keyboard when a key was pressed.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Focus {
    /// The canvas, or nothing.
    #[default]
    Graph,
    Control,
    Text,
}

impl Focus {
    fn needs(self, shortcut: &KeyboardShortcut) -> bool {
        let key = shortcut.logical_key;
        match self {
            Self::Graph => false,
            Self::Control => matches!(key, Key::Space | Key::Escape),
            Self::Text => {
                !shortcut.modifiers.command && !matches!(key, Key::F1 | Key::F2 | Key::F5 | Key::F6 | Key::F8)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn no_two_commands_share_keys() {
        let shared: Vec<_> = Command::ALL.iter().flat_map(|command| command.shortcuts()).duplicates().collect();
        assert!(shared.is_empty(), "{shared:?}");
    }
}
