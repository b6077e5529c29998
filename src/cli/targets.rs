//! `opscope targets`.

use std::fmt::Display;

use clap::Args;
use itertools::Itertools;

use super::{Outcome, Status, print};
use crate::targets::{Family, Limit, Runtime};

/// List the runtimes that --target takes, or the limits of one
#[derive(Args)]
pub(super) struct Targets {
    /// Show this target's limits, each with the upstream file that proves it
    id: Option<String>,
}

impl Targets {
    pub fn run(self) -> Outcome {
        let Some(id) = self.id else {
            print(&list())?;
            return Ok(Status::Fine);
        };
        let valid = || runtimes().map(|(_, runtime)| &runtime.id).join(", ");
        let (family, runtime) = runtimes()
            .find(|(_, runtime)| runtime.id.eq_ignore_ascii_case(&id))
            .ok_or_else(|| format!("there is no target `{id}`; the targets are {}", valid()))?;
        print(&limits(family, runtime))?;
        Ok(Status::Fine)
    }
}

fn runtimes() -> impl Iterator<Item = (&'static Family, &'static Runtime)> {
    Family::all().flat_map(|family| family.runtimes.iter().map(move |runtime| (family, runtime)))
}

fn list() -> String {
    let row = |id: &str, name: &str, formats: &str, versions: &str| {
        format!("{id:20}{name:36}{formats:21}{versions}").trim_end().to_owned() + "\n"
    };
    let mut text = row("TARGET", "RUNTIME", "FORMATS", "VERSIONS");
    for (family, runtime) in runtimes() {
        let is_default = |format: &str| family.runtimes_for(format).next().is_some_and(|first| first.id == runtime.id);
        let marked = |format: &String| format!("{format}{}", if is_default(format) { "*" } else { "" });
        let (formats, versions) = (runtime.formats.iter().map(marked).join(" "), runtime.versions.iter().join(" "));
        text += &row(&runtime.id, &runtime.name, &formats, &versions);
    }
    text + "\n* is the format's default. Write --target ID or ID@VERSION, with any version; without one, the last applies.\n\
            `opscope targets ID` shows a target's limits.\n"
}

fn limits(family: &Family, runtime: &Runtime) -> String {
    let id = &runtime.id;
    let sections = [
        section("broadcast-target", &family.broadcast_target, id),
        section("reduce-axis-target", &family.reduce_axis_target, id),
        section("unsupported-op", &family.unsupported_op, id),
        section("rank-limit", &family.rank_limit, id),
        section("precision-risk", &family.precision_risk, id),
        section("converter-crash", &family.converter_crash, id),
        section("version-skew", &family.version_skew, id),
    ];
    format!("{id}: {}\n{}", runtime.name, sections.concat())
}

fn section<When: Display>(rule: &str, limits: &[Limit<When>], id: &str) -> String {
    let entry = |limit: &Limit<When>| {
        let bounds = [("from", limit.from), ("before", limit.before)];
        let releases = bounds.iter().filter_map(|&(word, release)| Some(format!(", {word} {}", release?))).join("");
        let ops = limit.ops.as_ref().map_or(String::new(), |ops| format!("  ops:    {}\n", ops.sorted().join(" ")));
        let except = limit.except.sorted().join(" ");
        let except = if except.is_empty() { except } else { format!(", except in {except}") };
        let with = limit.with.iter().map(|(name, value)| format!(", with {name} = {value}")).join("");
        format!(
            "\n{rule}: {}{releases}\n{ops}  when:   {}{with}{except}\n  effect: {}\n  source: {}\n",
            limit.effect.name(),
            limit.when,
            limit.consequence(),
            limit.source
        )
    };
    limits.iter().filter(|limit| limit.is_on(id)).map(entry).collect()
}
