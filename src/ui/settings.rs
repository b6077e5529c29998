//! What the window remembers between runs, as versioned JSON.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::shapes::InputSizes;

/// Raise this when a field changes its meaning. Adding a field needs no new version.
const VERSION: u32 = 1;
const REMEMBERED_FILES: usize = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Theme {
    #[default]
    System,
    Light,
    Dark,
}

impl From<Theme> for egui::ThemePreference {
    fn from(theme: Theme) -> Self {
        match theme {
            Theme::System => Self::System,
            Theme::Light => Self::Light,
            Theme::Dark => Self::Dark,
        }
    }
}

/// Panel sizes in points.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Panels {
    pub sidebar: f32,
    pub inspector: f32,
    pub tools: f32,
}

impl Default for Panels {
    fn default() -> Self {
        Self { sidebar: 280.0, inspector: 360.0, tools: 250.0 }
    }
}

/// A file that was open, and what the user chose for it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RecentFile {
    pub path: PathBuf,
    pub sizes: InputSizes,
    pub target: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    version: u32,
    pub theme: Theme,
    /// The size of the whole interface, on top of the display's own scale.
    pub scale: f32,
    pub panels: Panels,
    /// The latest first.
    pub recent: Vec<RecentFile>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { version: VERSION, theme: Theme::System, scale: 1.0, panels: Panels::default(), recent: Vec::new() }
    }
}

impl Settings {
    /// Puts `file` at the head of the recent list.
    pub fn remember(&mut self, file: RecentFile) {
        // JSON cannot hold a path that is not Unicode, and one such entry would block every later save.
        if file.path.to_str().is_some() {
            self.recent.retain(|other| other.path != file.path);
            self.recent.insert(0, file);
            self.recent.truncate(REMEMBERED_FILES);
        }
    }
}

/// The settings and the file that keeps them. Without a file they last as long as the window.
pub struct Store {
    path: Option<PathBuf>,
    settings: Settings,
}

impl Store {
    pub fn default_path() -> Option<PathBuf> {
        Some(dirs::config_dir()?.join("opscope").join("settings.json"))
    }

    /// Reads the settings. A missing or damaged file gives the defaults.
    pub fn open(path: Option<PathBuf>) -> Self {
        let mut store = Self { path, settings: Settings::default() };
        store.refresh();
        store
    }

    pub fn get(&self) -> &Settings {
        &self.settings
    }

    /// Applies `change` to what is on disk now, so that two windows keep each other's changes.
    pub fn update(&mut self, change: impl FnOnce(&mut Settings)) -> std::io::Result<()> {
        self.refresh();
        let before = self.settings.clone();
        change(&mut self.settings);
        match &self.path {
            Some(path) if self.settings != before => write(path, &self.settings),
            _ => Ok(()),
        }
    }

    fn refresh(&mut self) {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }

        let Some(bytes) = self.path.as_ref().and_then(|path| std::fs::read(path).ok()) else { return };
        if serde_json::from_slice::<Header>(&bytes).is_ok_and(|header| header.version > VERSION) {
            // A newer release wrote this; leave it whole for that release.
            self.path = None;
        } else if let Ok(settings) = serde_json::from_slice(&bytes) {
            self.settings = settings;
        }
    }
}

fn write(path: &Path, settings: &Settings) -> std::io::Result<()> {
    std::fs::create_dir_all(path.parent().unwrap_or(path))?;
    crate::save::atomically(path, &serde_json::to_vec_pretty(settings)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn store_holding(text: &str) -> (tempfile::TempDir, PathBuf, Store) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("settings.json");
        std::fs::write(&path, text).unwrap();
        (folder, path.clone(), Store::open(Some(path)))
    }

    #[test]
    fn the_stored_first_version_reads_and_writes_back_the_same() {
        let stored = include_str!("../../tests/fixtures/window/settings-v1.json");
        let (_folder, _, store) = store_holding(stored);
        let settings = store.get();
        assert_eq!((settings.theme, settings.panels.inspector), (Theme::Dark, 420.0));
        let file = &settings.recent[0];
        assert_eq!(file.path, Path::new("/models/检测.mnn"));
        assert_eq!(file.sizes.inputs["image"], [None, Some(3), Some(320), Some(320)]);
        assert_eq!(file.target.as_deref(), Some("mnn-hiai@2.0"));
        assert_eq!(serde_json::to_value(settings).unwrap(), stored.parse::<serde_json::Value>().unwrap());
    }

    #[test]
    fn damaged_settings_give_the_defaults_and_are_replaced() {
        for text in ["", "{\"version\": 1, \"theme\": \"da", "{\"theme\": 7}", "\0\0\0"] {
            let (_folder, path, mut store) = store_holding(text);
            assert_eq!(store.get(), &Settings::default());
            store.update(|settings| settings.theme = Theme::Light).unwrap();
            assert_eq!(Store::open(Some(path)).get().theme, Theme::Light);
        }
    }

    #[test]
    fn settings_from_a_newer_release_are_left_alone() {
        let newer = r#"{"version": 2, "theme": {"name": "dusk"}}"#;
        let (_folder, path, mut store) = store_holding(newer);
        store.update(|settings| settings.theme = Theme::Light).unwrap();
        assert_eq!(std::fs::read_to_string(path).unwrap(), newer);
    }

    #[test]
    fn two_windows_keep_each_others_recent_files() {
        let (_folder, path, mut first) = store_holding("{}");
        let mut second = Store::open(Some(path));
        let file = |name: &str| RecentFile { path: name.into(), ..RecentFile::default() };
        first.update(|settings| settings.remember(file("a"))).unwrap();
        second.update(|settings| settings.remember(file("b"))).unwrap();
        assert_eq!(second.get().recent, [file("b"), file("a")]);
    }
}
