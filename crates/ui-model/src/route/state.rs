//! What the page shows, and how links and commands change that.

use icesonde_client::ConnectionSettings;
use icesonde_client::settings::saved::AuthKind;
use icesonde_core::SnapshotId;
use icesonde_core::quoting::Engine;
use icesonde_core::selection::{FileKind, FileSelection};
use icesonde_protocol::cell::CellLink;
use icesonde_protocol::change::Draft;
use icesonde_protocol::diagnosis::Topic;
use icesonde_protocol::grid::GridSort;
use icesonde_protocol::report::Measure;

/// What the main part of the page shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum View {
    /// The headline figures and charts.
    #[default]
    Overview,
    /// The commits and refs.
    History,
    /// The snapshot's files and their sizes.
    Files,
    /// The snapshot's partitions and their skew.
    Partitions,
    /// The schemas, specs and sort orders.
    Schema,
    /// The tree from the metadata file down to manifest entries.
    Metadata,
    /// One file and its footer.
    File,
    /// A preview of the rows.
    Data,
    /// The SQL editor.
    Query,
    /// The means to share the table.
    Share,
    /// The forms that change the table.
    Change,
    /// The analysis of one topic.
    Diagnosis(Topic),
    /// The search for the commit at which a check changed.
    Bisect,
    /// Where some rows came from, and what became of their earlier versions.
    Trace,
    /// A query's value over the commits.
    Chart,
    /// The tables beside this one, by need.
    Ranking,
    /// The sizes of the tables beside this one.
    Inventory,
}

impl View {
    /// Gives the view whose tab is marked while this one is shown.
    pub fn tab_view(self) -> Self {
        match self {
            Self::File => Self::Files,
            view => view,
        }
    }

    /// Whether it is about a range of snapshots, and not only the pinned one.
    pub fn has_range(self) -> bool {
        matches!(
            self,
            Self::Diagnosis(Topic::Comparison | Topic::SnapshotTree) | Self::Bisect | Self::Chart
        )
    }

    /// Whether the filter, the selection and a sample narrow what it shows.
    pub fn charts_files(self) -> bool {
        matches!(self, Self::Overview | Self::Files | Self::Partitions)
    }
}

/// The name of the option that says which action's form is shown.
pub const ACTION_OPTION: &str = "action";

/// What to open. It holds no secret.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub struct OpenTarget {
    /// The location, or a table's name in a REST catalog. It is empty for such a catalog itself.
    pub location: String,
    /// The connection's public settings.
    pub settings: ConnectionSettings,
    /// The kind of secret that the link's author used, and that the link leaves out.
    pub auth: AuthKind,
}

impl OpenTarget {
    /// Makes the target of a location that needs no settings and no secret.
    pub fn at(location: &str) -> Self {
        Self {
            location: location.to_owned(),
            ..Self::default()
        }
    }
}

/// All of the page's state that a link carries.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Route {
    /// What is open. It is `None` before anything has been chosen.
    pub target: Option<OpenTarget>,
    /// The location of the version whose metadata log led here.
    pub later_version: Option<String>,
    /// The view that is shown.
    pub view: View,
    /// The pin: a snapshot id, a ref or a time. `None` means the current snapshot.
    pub at: Option<String>,
    /// The filter, as a SQL condition.
    pub filter: Option<String>,
    /// Whether a sample of the manifests will do for a snapshot that is past the limit.
    pub allows_sample: bool,
    /// Whether the page watches for new commits.
    pub follows: bool,
    /// The sizes and partitions that were picked in the charts.
    pub selection: FileSelection,
    /// What partitions are compared by.
    pub measure: Measure,
    /// The engine that statements are written for.
    pub statement_target: StatementTarget,
    /// The parameters of the view that is shown.
    pub parameters: ViewParameters,
}

/// The engine that statements are for, and the names that it has for the table.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct StatementTarget {
    /// The engine whose dialect is written. `None` means the one that writes the table.
    pub engine: Option<Engine>,
    /// The engine's name for the catalog, if the user gave one.
    pub catalog: Option<String>,
    /// The engine's name for the table, if the user gave one.
    pub table: Option<String>,
}

impl StatementTarget {
    /// Keeps the engine and the catalog's name, without the name that was typed for one table.
    pub fn for_any_table(&self) -> Self {
        Self {
            table: None,
            ..self.clone()
        }
    }
}

/// What belongs to one view, and is dropped on leaving it.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct ViewParameters {
    /// The tab that is chosen within the view.
    pub tab: Option<String>,
    /// Which kinds of file are listed.
    pub kind: FileKind,
    /// The id of the partition spec that is shown.
    pub spec: Option<i32>,
    /// The partition field along the heat map's columns.
    pub across: Option<String>,
    /// The partition field along the heat map's rows.
    pub down: Option<String>,
    /// The id of the schema that is shown.
    pub schema: Option<i32>,
    /// The recorded path of the manifest that is shown.
    pub manifest: Option<String>,
    /// The position of the entry that is shown in that manifest.
    pub entry: Option<u32>,
    /// The recorded path of the file that is shown.
    pub file: Option<String>,
    /// The position of the row group that is shown in that file.
    pub row_group: Option<u32>,
    /// The position of the column that is shown in that file.
    pub column: Option<u32>,
    /// The order of one of the view's grids, after the noun for that grid's rows.
    pub sort: Option<(String, GridSort)>,
    /// The text of the query.
    pub sql: Option<String>,
    /// The values of the view's controls, each after its name.
    pub options: Vec<(String, String)>,
}

impl Route {
    /// Makes the route that opens a target at its overview.
    pub fn opening(target: OpenTarget) -> Self {
        Self {
            target: Some(target),
            ..Self::default()
        }
    }

    /// Makes the route that opens another table in the same view. What belongs to one table, such as
    /// the snapshot and the filter, is dropped.
    pub fn switching_to(&self, target: OpenTarget) -> Self {
        let view = match self.view {
            View::Inventory => View::Overview,
            View::Ranking => View::Diagnosis(Topic::Health),
            view => view.tab_view(),
        };
        Self {
            view,
            measure: self.measure,
            statement_target: self.statement_target.for_any_table(),
            parameters: ViewParameters {
                tab: self.parameters.tab.clone().filter(|_| view == self.view),
                ..ViewParameters::default()
            },
            ..Self::opening(target)
        }
    }

    /// Gives what the user opened, which for an earlier version of a table is the later one.
    pub fn opened_target(&self) -> Option<OpenTarget> {
        let target = self.target.clone()?;
        Some(OpenTarget {
            location: self.later_version.clone().unwrap_or(target.location),
            ..target
        })
    }

    /// Goes to a view, and drops the parameters of the last.
    pub fn show(&mut self, view: View) {
        self.view = view;
        self.parameters = ViewParameters::default();
    }

    /// Whether there is a filter, and a view that might be thought to apply it does not.
    pub fn ignores_filter(&self) -> bool {
        self.filter.is_some()
            && match self.view {
                View::Diagnosis(Topic::Comparison) => {
                    self.parameters.tab.as_deref() != Some("rows")
                }
                View::Diagnosis(topic) => !matches!(
                    topic,
                    Topic::Pruning | Topic::Clustering | Topic::Repartitioning | Topic::Columns
                ),
                view => matches!(view, View::Bisect | View::Chart | View::Trace),
            }
    }

    /// Gives the value of one of the view's controls, if it is set.
    pub fn option(&self, name: &str) -> Option<String> {
        let (_, value) = self
            .parameters
            .options
            .iter()
            .find(|(key, _)| key == name)?;
        Some(value.clone())
    }

    /// Sets one of the view's controls. An empty value clears it.
    pub fn set_option(&mut self, name: &str, value: &str) {
        self.parameters.options.retain(|(key, _)| key != name);
        let value = value.trim();
        if !value.is_empty() {
            self.parameters
                .options
                .push((name.to_owned(), value.to_owned()));
        }
    }

    /// Fills in an action's form. It previews nothing, and cannot turn writing on.
    pub fn fill_form(&mut self, draft: &Draft) {
        self.parameters.options.clear();
        self.set_option(ACTION_OPTION, &draft.action);
        for (name, value) in &draft.values {
            self.set_option(name, value);
        }
    }

    /// Shows an action's form, with the pinned snapshot where it asks for one.
    pub fn begin_action(&mut self, action: &str) {
        let field = match action {
            "roll-back" => Some("to"),
            "create-tag" | "create-branch" => Some("at"),
            _ => None,
        };
        let values = match (field, &self.at) {
            (Some(field), Some(at)) => vec![(field.to_owned(), at.clone())],
            _ => Vec::new(),
        };
        self.fill_form(&Draft {
            action: action.to_owned(),
            values,
        });
    }

    /// Compares two snapshots, unless the view has its own use for a range.
    pub fn select_range(&mut self, from: SnapshotId, to: SnapshotId) {
        if !self.view.has_range() {
            self.show(View::Diagnosis(Topic::Comparison));
        }
        self.set_option("from", &from.to_string());
        self.at = Some(to.to_string());
    }

    fn show_unless_in(&mut self, views: &[View], view: View) {
        if !views.contains(&self.view) {
            self.show(view);
        }
    }

    /// Goes where a cell's link leads.
    pub fn follow_link(&mut self, link: CellLink) {
        match link {
            CellLink::Snapshot(id) => self.follow_link(CellLink::Ref(id.to_string())),
            CellLink::Ref(name) => {
                self.at = Some(name);
                self.show_unless_in(&[View::Overview, View::History], View::History);
            }
            CellLink::Partition(partition) => {
                self.selection.partition = Some(partition);
                self.show_unless_in(&[View::Files], View::Files);
            }
            CellLink::Schema(id) => {
                self.show(View::Schema);
                self.parameters.schema = Some(id);
            }
            CellLink::File(path) => {
                self.show(View::File);
                self.parameters.file = Some(path);
            }
            CellLink::ManifestList => self.show(View::Metadata),
            CellLink::Manifest(path) => {
                self.show(View::Metadata);
                self.parameters.manifest = Some(path);
            }
            CellLink::Entry { manifest, entry } => {
                self.follow_link(CellLink::Manifest(manifest));
                self.parameters.entry = Some(entry);
            }
            CellLink::Metadata(location) => {
                let target = self.target.take().unwrap_or_default();
                let later = self
                    .later_version
                    .take()
                    .unwrap_or_else(|| target.location.clone());
                *self = Self {
                    later_version: (later != location).then_some(later),
                    ..Self::opening(OpenTarget { location, ..target })
                };
            }
            CellLink::Table(location) => {
                let target = self.target.clone().unwrap_or_default();
                *self = self.switching_to(OpenTarget { location, ..target });
            }
            CellLink::Option { name, value } => self.set_option(&name, &value),
            CellLink::Action(draft) => {
                self.show(View::Change);
                self.fill_form(&draft);
            }
            CellLink::Diagnosis { topic, options } => {
                self.show(View::Diagnosis(topic));
                self.selection = FileSelection::default();
                self.parameters.options = options;
            }
            CellLink::RowGroup(row_group) => self.show_footer("chunks", Some(row_group), None),
            CellLink::Column(column) => self.show_footer("chunks", None, Some(column)),
            CellLink::Pages { row_group, column } => {
                self.show_footer("pages", Some(row_group), Some(column))
            }
        }
    }

    /// Shows a tab of the current file's footer, narrowed to a row group or a column.
    pub fn show_footer(&mut self, tab: &str, row_group: Option<u32>, column: Option<u32>) {
        self.parameters = ViewParameters {
            tab: Some(tab.to_owned()),
            row_group,
            column,
            file: self.parameters.file.take(),
            ..ViewParameters::default()
        };
    }
}

/// Selects `value`, or clears the selection if it is already that.
pub fn toggle<T: PartialEq>(selected: &mut Option<T>, value: T) {
    *selected = (selected.as_ref() != Some(&value)).then_some(value);
}
