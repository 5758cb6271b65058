//! What the page shows, and how links and commands change that.

use icesonde_client::ConnectionSettings;
use icesonde_client::settings::saved::AuthKind;
use icesonde_core::SnapshotId;
use icesonde_core::quoting::Engine;
use icesonde_core::selection::{FileKind, FileSelection};
use icesonde_protocol::cell::CellLink;
use icesonde_protocol::change::Draft;
use icesonde_protocol::diagnosis::Topic;
use icesonde_protocol::report::Measure;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum View {
    #[default]
    Overview,
    History,
    Files,
    Partitions,
    Schema,
    Metadata,
    File,
    Data,
    Query,
    Share,
    Change,
    Diagnosis(Topic),
    Bisect,
    Trace,
    Chart,
    /// Of the tables beside this one.
    Ranking,
}

impl View {
    pub fn has_range(self) -> bool {
        matches!(
            self,
            Self::Diagnosis(Topic::Comparison) | Self::Bisect | Self::Chart
        )
    }

    /// Whether the filter, the selection and a sample narrow what it shows.
    pub fn charts_files(self) -> bool {
        matches!(self, Self::Overview | Self::Files | Self::Partitions)
    }
}

pub const ACTION: &str = "action";

/// What to open. It holds no secret.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub struct OpenTarget {
    pub location: String,
    pub settings: ConnectionSettings,
    /// The secret that the link's author used, and that the link leaves out.
    pub auth: AuthKind,
}

impl OpenTarget {
    pub fn at(location: &str) -> Self {
        Self {
            location: location.to_owned(),
            ..Self::default()
        }
    }
}

#[derive(Debug, Clone, PartialEq, Default)]
pub struct Route {
    pub place: Option<OpenTarget>,
    /// The location of the version whose metadata log led here.
    pub later: Option<String>,
    pub view: View,
    /// A snapshot id, a ref or a time.
    pub at: Option<String>,
    /// A SQL condition.
    pub filter: Option<String>,
    /// Of the manifests of a snapshot that is past the limit.
    pub allows_sample: bool,
    pub follows: bool,
    pub selection: FileSelection,
    pub measure: Measure,
    pub handing: StatementTarget,
    pub local: ViewParameters,
}

/// Whom statements are for, and the names that it has for the table.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct StatementTarget {
    pub engine: Engine,
    pub catalog: Option<String>,
    pub table: Option<String>,
}

/// What belongs to one view, and is dropped on leaving it.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct ViewParameters {
    pub tab: Option<String>,
    pub kind: FileKind,
    pub spec: Option<i32>,
    pub across: Option<String>,
    pub down: Option<String>,
    pub schema: Option<i32>,
    pub manifest: Option<String>,
    pub entry: Option<u32>,
    pub file: Option<String>,
    pub row_group: Option<u32>,
    pub column: Option<u32>,
    pub sql: Option<String>,
    /// By name.
    pub options: Vec<(String, String)>,
}

impl Route {
    pub fn opening(target: OpenTarget) -> Self {
        Self {
            place: Some(target),
            ..Self::default()
        }
    }

    /// What the user opened, which for an earlier version of a table is the later one.
    pub fn entry(&self) -> Option<OpenTarget> {
        let target = self.place.clone()?;
        Some(OpenTarget {
            location: self.later.clone().unwrap_or(target.location),
            ..target
        })
    }

    pub fn show(&mut self, view: View) {
        (self.view, self.local) = (view, ViewParameters::default());
    }

    /// Whether there is a filter, and a view that might be thought to apply it does not.
    pub fn ignores_filter(&self) -> bool {
        self.filter.is_some()
            && match self.view {
                View::Diagnosis(Topic::Comparison) => self.local.tab.as_deref() != Some("rows"),
                View::Diagnosis(topic) => topic != Topic::Pruning,
                view => matches!(view, View::Bisect | View::Chart | View::Trace),
            }
    }

    pub fn option(&self, name: &str) -> Option<String> {
        let (_, value) = self.local.options.iter().find(|(key, _)| key == name)?;
        Some(value.clone())
    }

    /// An empty value clears it.
    pub fn set_option(&mut self, name: &str, value: &str) {
        self.local.options.retain(|(key, _)| key != name);
        self.local
            .options
            .extend((!value.trim().is_empty()).then(|| (name.to_owned(), value.trim().to_owned())));
    }

    /// Fills in an action's form. It previews nothing, and cannot turn writing on.
    pub fn fill(&mut self, draft: &Draft) {
        self.local.options.clear();
        self.set_option(ACTION, &draft.action);
        draft
            .values
            .iter()
            .for_each(|(name, value)| self.set_option(name, value));
    }

    /// Shows an action's form, with the pinned snapshot where it asks for one.
    pub fn begin(&mut self, action: &str) {
        let field = match action {
            "roll-back" => Some("to"),
            "create-tag" | "create-branch" => Some("at"),
            _ => None,
        };
        let values = field
            .map(str::to_owned)
            .zip(self.at.clone())
            .into_iter()
            .collect();
        self.fill(&Draft {
            action: action.to_owned(),
            values,
        });
    }

    /// Compares two snapshots, unless the view has its own use for a range.
    pub fn span(&mut self, from: SnapshotId, to: SnapshotId) {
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

    pub fn follow(&mut self, link: CellLink) {
        match link {
            CellLink::Snapshot(id) => self.follow(CellLink::Ref(id.to_string())),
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
                self.local.schema = Some(id);
            }
            CellLink::File(path) => {
                self.show(View::File);
                self.local.file = Some(path);
            }
            CellLink::ManifestList => self.show(View::Metadata),
            CellLink::Manifest(path) => {
                self.show(View::Metadata);
                self.local.manifest = Some(path);
            }
            CellLink::Entry { manifest, entry } => {
                self.follow(CellLink::Manifest(manifest));
                self.local.entry = Some(entry);
            }
            CellLink::Metadata(location) => {
                let target = self.place.take().unwrap_or_default();
                let later = self.later.take().unwrap_or_else(|| target.location.clone());
                *self = Self {
                    later: (later != location).then_some(later),
                    ..Self::opening(OpenTarget { location, ..target })
                };
            }
            CellLink::Option { name, value } => self.set_option(&name, &value),
            CellLink::RowGroup(row_group) => self.show_footer("chunks", Some(row_group), None),
            CellLink::Column(column) => self.show_footer("chunks", None, Some(column)),
            CellLink::Pages { row_group, column } => {
                self.show_footer("pages", Some(row_group), Some(column))
            }
        }
    }

    pub fn show_footer(&mut self, tab: &str, row_group: Option<u32>, column: Option<u32>) {
        self.local = ViewParameters {
            tab: Some(tab.to_owned()),
            row_group,
            column,
            file: self.local.file.take(),
            ..ViewParameters::default()
        };
    }
}

/// Selects `value`, or clears the selection if it is already that.
pub fn toggle<T: PartialEq>(selected: &mut Option<T>, value: T) {
    *selected = (selected.as_ref() != Some(&value)).then_some(value);
}
