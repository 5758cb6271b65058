use icesonde_core::Result;
use icesonde_protocol::SnapshotId;
use icesonde_protocol::diagnosis::{Statements, Subject};
use icesonde_spec::retention::Policy;

use super::{Options, TableVersion, UnneededFile};
use crate::diagnosis::handoff::upkeep;
use crate::diagnosis::models::expiry::{self, Expiry};
use crate::diagnosis::models::safeguards;
use crate::diagnosis::surveys::Progress;

pub struct Expiring {
    pub policy: Policy,
    /// Oldest first.
    pub snapshots: Vec<SnapshotId>,
    pub refs: Vec<String>,
    /// An error if a snapshot that stays cannot be read.
    pub files: Result<Vec<UnneededFile>>,
    /// Whether every snapshot that goes could be read. If not, more is freed than `files`.
    pub is_whole: bool,
    /// On the snapshots that a streaming job keeps.
    pub note: Option<String>,
    pub statements: Option<Statements>,
}

impl TableVersion {
    /// The age and the count that hold unless others are given.
    pub fn usual_retention(&self) -> Result<(i64, u64)> {
        expiry::usual_settings(&self.table)
    }

    /// Under the Retention view's options. A broken table is an error.
    pub async fn expiring(&self, options: Options<'_>, subject: &Subject, progress: Progress<'_>) -> Result<Expiring> {
        let (table, inquiry) = (&self.table, self.inquiry(options, subject));
        let case = self.doctor.case(table, &inquiry)?;
        let (age_ms, count) = expiry::asked_settings(&case)?;
        let expiry = Expiry::new(&case, age_ms, count)?;
        let fates = &expiry.fates;
        let expired = table.metadata.snapshots().iter().zip(fates).filter(|(_, fate)| !fate.is_retained());
        let snapshots = Vec::from_iter(expired.map(|(snapshot, _)| snapshot.snapshot_id));
        let (mut files, mut is_whole) = (Ok(Vec::new()), true);
        if !snapshots.is_empty() {
            let reachable = self.doctor.surveyor.history(table, progress).await?;
            let file = |object: u32| {
                let (path, object) = reachable.object(object);
                UnneededFile { location: path.to_owned(), kind: object.kind.name(), size: object.size }
            };
            files = expiry::freed(&reachable, fates).map(|freed| freed.objects.into_iter().map(file).collect());
            is_whole = reachable.unread.is_empty();
            table.load(table.metadata.current_snapshot_id, None, false, progress).await;
            self.doctor.surveyor.listing(table, progress).await?;
        }
        let case = self.doctor.case(table, &inquiry)?;
        if let Some(refusal) = safeguards::against_expiry(&case) {
            return Err(refusal);
        }
        let (statements, note) = (upkeep::expire(&case, &expiry), expiry.note_on_checkpoint());
        Ok(Expiring { policy: expiry.policy, snapshots, refs: expiry.expired_refs, files, is_whole, note, statements })
    }
}
