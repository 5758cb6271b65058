//! The commands that the palette offers, and what each does.

use icesonde_ui_model::commands::{DEMO_QUESTIONS, TASKS, matching_indexes};
use icesonde_ui_model::glossary::TERMS;
use icesonde_ui_model::names::display_name;
use icesonde_ui_model::navigation::{TABLE_ACTIONS, TABLE_ENTRIES};
use icesonde_ui_model::route::{OpenTarget, Route, View};
use leptos::prelude::*;

use super::focus::focus_view;
use super::open::demo_question_href;
use super::siblings::sibling_tables;
use crate::preferences::{switch_theme, switch_zone};
use crate::state::{App, DEMO_TABLES, Router, TableState};
use crate::widgets::copy_text;

const MAX_LISTED: usize = 50;

/// What choosing a command does.
#[derive(Clone, PartialEq)]
pub enum PaletteAction {
    /// It goes to this URL fragment.
    Visit(String),
    /// It copies the page's URL.
    CopyLink,
    /// It switches between the light and the dark theme.
    SwitchTheme,
    /// It switches between UTC and this computer's zone.
    SwitchZone,
    /// It shows or hides the network panel.
    ToggleNetwork,
    /// It shows the shortcuts and terms.
    ShowHelp,
}

impl PaletteAction {
    /// Does the action. Showing the help is left to the palette, which holds that dialog.
    pub fn perform(self, app: App) {
        match self {
            Self::Visit(fragment) => {
                location().set_hash(&fragment).unwrap_or_default();
                request_animation_frame(focus_view);
            }
            Self::CopyLink => wasm_bindgen_futures::spawn_local(copy_link()),
            Self::SwitchTheme => switch_theme(),
            Self::SwitchZone => switch_zone(),
            Self::ToggleNetwork => app.shows_network.update(|is_shown| *is_shown = !*is_shown),
            Self::ShowHelp => {}
        }
    }
}

async fn copy_link() {
    let link = location().href().unwrap_or_default();
    if copy_text(&link).await.is_err() {
        let _ = window().prompt_with_message_and_default("Copy this link:", &link);
    }
}

/// One line of the palette.
#[derive(Clone, PartialEq)]
pub struct PaletteCommand {
    /// The text that is shown and searched.
    pub name: String,
    /// Other words that find it.
    synonyms: &'static str,
    /// The command's kind or, for a term, its meaning.
    pub note: &'static str,
    /// What choosing it does.
    pub action: PaletteAction,
}

struct CommandList {
    router: Router,
    commands: Vec<PaletteCommand>,
}

impl CommandList {
    fn new(router: Router) -> Self {
        Self {
            router,
            commands: Vec::new(),
        }
    }

    fn add(&mut self, name: &str, note: &'static str, action: PaletteAction) {
        let name = name.to_owned();
        self.commands.push(PaletteCommand {
            name,
            synonyms: "",
            note,
            action,
        });
    }

    fn add_link(&mut self, name: &str, note: &'static str, href: String) {
        self.add(name, note, PaletteAction::Visit(href));
    }

    fn add_route_change(&mut self, name: &str, note: &'static str, change: &dyn Fn(&mut Route)) {
        self.add_link(name, note, self.router.href(change));
    }

    fn add_for_table(&mut self, app: App, table: TableState) {
        let is_offered = |view: View| view != View::Change || !app.writing.is_site_read_only();
        for entry in TABLE_ENTRIES {
            self.add_route_change(entry.title, "view", &|route| route.show(entry.tabs[0].1));
            for &(name, view) in entry.tabs.iter().filter(|(name, _)| *name != entry.title) {
                self.add_route_change(name, entry.title, &|route| route.show(view));
            }
        }
        for (name, view) in TABLE_ACTIONS
            .into_iter()
            .filter(|(_, view)| is_offered(*view))
        {
            self.add_route_change(name, "action", &|route| route.show(view));
        }
        for task in TASKS.iter().filter(|task| is_offered(task.view)) {
            self.add_route_change(task.name, "task", &|route| {
                route.show(task.view);
                if let Some(action) = task.action {
                    // The form takes the selected snapshot, and a change is always of the current one.
                    route.begin_action(action);
                    route.at = None;
                }
            });
            if let Some(command) = self.commands.last_mut() {
                command.synonyms = task.synonyms;
            }
        }

        self.add_route_change("Back to the current snapshot", "snapshot", &|route| {
            route.at = None
        });
        if let Some(history) = table.history.ok() {
            for reference in &history.refs {
                let name = &reference.name;
                let kind = if reference.is_branch { "branch" } else { "tag" };
                self.add_route_change(name, kind, &|route| route.at = Some(name.clone()));
            }
        }

        self.add(
            "Copy a link to this view",
            "without your keys",
            PaletteAction::CopyLink,
        );
        self.add_route_change(
            "Follow new commits, or stop following",
            "action",
            &|route| route.follows = !route.follows,
        );
    }

    fn add_other_tables(&mut self, app: App) {
        if let Some(catalog) = app.tree.browsed.get() {
            for entry in catalog.client.known_tables() {
                let name = Vec::from_iter(entry.name.iter().map(|level| display_name(level)));
                self.add_link(&name.join("."), "table", app.table_href(&entry.location));
            }
        }
        let locations = match sibling_tables(app) {
            Some(siblings) => siblings.locations,
            None => DEMO_TABLES.map(str::to_owned).into(),
        };
        for location in locations {
            let href = self
                .router
                .route
                .read()
                .switching_to(OpenTarget::at(&location))
                .fragment();
            self.add_link(&location, "table", href);
        }
    }

    fn add_general(&mut self) {
        self.add_link("Open another table", "action", "#".to_owned());
        self.add(
            "Switch between light and dark",
            "action",
            PaletteAction::SwitchTheme,
        );
        self.add(
            "Switch times between UTC and local",
            "action",
            PaletteAction::SwitchZone,
        );
        self.add(
            "Show or hide network requests",
            "action",
            PaletteAction::ToggleNetwork,
        );
        self.add("Shortcuts and terms", "help", PaletteAction::ShowHelp);
        for (term, meaning) in &TERMS {
            self.add(term, meaning, PaletteAction::ShowHelp);
        }
    }
}

/// Lists the commands that match what was typed, best first. `table` is the open one, if any.
pub fn matching_commands(app: App, table: Option<TableState>, typed: &str) -> Vec<PaletteCommand> {
    let mut list = CommandList::new(app.router);
    match table {
        Some(table) => list.add_for_table(app, table),
        None => {
            for (question, parameters) in &DEMO_QUESTIONS {
                list.add_link(question, "demo", demo_question_href(parameters));
            }
        }
    }
    list.add_other_tables(app);
    list.add_general();

    let searched = |command: &PaletteCommand| format!("{} {}", command.name, command.synonyms);
    let texts = Vec::from_iter(list.commands.iter().map(searched));
    let indexes = matching_indexes(texts.iter().map(String::as_str), typed);
    if indexes.is_empty() && table.is_some() {
        return commands_for_text(app.router, typed.trim());
    }
    let listed = indexes.into_iter().take(MAX_LISTED);
    listed.map(|index| list.commands[index].clone()).collect()
}

/// Offers a text that names no command as a filter or as a pin. A leading digit suggests a pin.
fn commands_for_text(router: Router, text: &str) -> Vec<PaletteCommand> {
    let mut list = CommandList::new(router);
    list.add_route_change("Filter by this condition", "action", &|route| {
        route.filter = Some(text.to_owned())
    });
    list.add_route_change("Select this snapshot or time", "action", &|route| {
        route.at = Some(text.to_owned())
    });
    if text.starts_with(|first: char| first.is_ascii_digit()) {
        list.commands.reverse();
    }
    list.commands
}
