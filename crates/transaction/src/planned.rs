//! The shape that every plan has: an effect that the user agrees to, and the work that brings it about.

use std::ops::Deref;
use std::rc::Rc;

use icesonde_core::{Problem, SnapshotId};
use icesonde_maintenance::drop_partitions::FilteredManifest;

use crate::catalog::operations::CatalogUpdate;
use crate::metadata_update::MetadataUpdate;
use crate::tasks::task::{FileTaskRunner, WriteTask};

/// What a planner makes of an action, for one version of the table.
pub struct Planned<Effect> {
    /// What the user is shown, and agrees to. After a lost race, a commit goes on only while this stays equal.
    pub effect: Effect,
    /// What brings the effect about.
    pub work: CommitWork,
    /// Why it is left to another engine.
    pub refusal: Option<Problem>,
    /// The table's name afterwards, if that changes. It is empty after a drop.
    pub new_name: Option<Vec<String>>,
    /// The files that nothing needs afterwards.
    pub leftovers: Option<FilesToDelete>,
}

/// What a commit sends.
pub enum CommitWork {
    /// There is nothing to commit.
    Nothing,
    /// Changes to the metadata alone.
    Update(Vec<MetadataUpdate>),
    /// A snapshot without some whole files.
    RemoveFiles(Vec<FilteredManifest>),
    /// Changes to the catalog's names, one after another.
    Steps(Vec<CatalogUpdate>),
    /// Files must be written first.
    Task(WriteTask),
}

/// A part of an effect that another writer may change without the user being asked again. Any two are equal.
#[derive(Clone)]
pub struct NotCompared<T>(pub T);

impl<T> PartialEq for NotCompared<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> Deref for NotCompared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// Files that nothing needs once the work is done.
pub struct FilesToDelete {
    /// The files.
    pub files: Vec<UnneededFile>,
    /// Why they are not needed.
    pub origin: DeletionReason,
    /// Why they cannot be deleted, if that is known already.
    pub refusal: Option<Problem>,
}

/// A file that no snapshot needs.
pub struct UnneededFile {
    /// Where it is recorded or listed.
    pub location: String,
    /// Such as `data`, `manifest` or `orphan`.
    pub kind: &'static str,
    /// Its size, if that is known.
    pub size: Option<u64>,
}

/// Why some files are not needed.
pub enum DeletionReason {
    /// Only these snapshots needed them.
    Expiry(Vec<SnapshotId>),
    /// No snapshot names them, and they are older than this.
    Orphans { guard_ms: i64 },
}

impl<Effect> Planned<Effect> {
    pub(crate) fn new(effect: Effect, work: CommitWork) -> Self {
        Self {
            effect,
            work,
            refusal: None,
            new_name: None,
            leftovers: None,
        }
    }

    pub(crate) fn nothing(effect: Effect) -> Self {
        Self::new(effect, CommitWork::Nothing)
    }

    pub(crate) fn updating(effect: Effect, updates: Vec<MetadataUpdate>) -> Self {
        Self::new(effect, CommitWork::Update(updates))
    }

    pub(crate) fn writing(effect: Effect, task: impl FileTaskRunner + 'static) -> Self {
        Self::new(
            effect,
            CommitWork::Task(WriteTask {
                task: Rc::new(task),
                new_table: None,
            }),
        )
    }

    pub(crate) fn map<Wider>(self, wrap: impl FnOnce(Effect) -> Wider) -> Planned<Wider> {
        let Self {
            effect,
            work,
            refusal,
            new_name,
            leftovers,
        } = self;
        Planned {
            effect: wrap(effect),
            work,
            refusal,
            new_name,
            leftovers,
        }
    }

    /// Whether there is nothing to commit.
    pub fn is_empty(&self) -> bool {
        matches!(self.work, CommitWork::Nothing)
    }

    /// Whether files must be written before it can be committed.
    pub fn writes_files(&self) -> bool {
        matches!(self.work, CommitWork::Task(_))
    }
}
