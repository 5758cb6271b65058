//! Checks that a store enforces conditional writes.
//!
//! Some stores answer 200 to a condition that they ignore, and then the later of two commits
//! silently undoes the other.

use icesonde_core::{Cause, Problem, Result};
use uuid::Uuid;

use super::objects::{EcsFormat, hidden_etag, put_request};
use crate::catalog_io::CatalogIo;
use crate::write_request::{WriteCondition, WriteRequest, WriteStatus};

/// What a store that enforces conditions does with one write of the probe.
#[derive(Clone, Copy)]
enum ExpectedWrite {
    Accepted,
    Refused,
}

/// Tries each condition on a scratch object in `root`, both when it holds and when it does not.
pub(super) async fn check_conditional_writes(io: &dyn CatalogIo, root: &str) -> Result<()> {
    let name = format!(".icesonde-probe-{}", Uuid::new_v4());
    let outcome = try_conditions(io, &format!("{root}/{name}")).await;

    let was_blocked = outcome
        .as_ref()
        .is_err_and(|problem| matches!(problem.cause, Cause::Cors | Cause::Denied));
    if !was_blocked {
        // Keys that may not delete can still commit, and leave a few bytes behind.
        let _ = io.delete(root, &name).await;
    }
    outcome
}

/// `If-Match` on a missing key is not tried, as MinIO lets that pass.
async fn try_conditions(io: &dyn CatalogIo, scratch: &str) -> Result<()> {
    try_write(
        io,
        scratch,
        WriteCondition::IsAbsent,
        ExpectedWrite::Accepted,
    )
    .await?;
    try_write(
        io,
        scratch,
        WriteCondition::IsAbsent,
        ExpectedWrite::Refused,
    )
    .await?;

    let location = scratch.to_owned();
    let response = io
        .send_expecting_success(WriteRequest::Get { location })
        .await?;
    let etag = response
        .and_then(|response| response.version)
        .ok_or_else(|| hidden_etag(scratch))?;

    // The first of these writes changes the ETag, so the second must fail.
    let has_etag = WriteCondition::HasEtag(etag);
    try_write(io, scratch, has_etag.clone(), ExpectedWrite::Accepted).await?;
    try_write(io, scratch, has_etag, ExpectedWrite::Refused).await
}

async fn try_write(
    io: &dyn CatalogIo,
    scratch: &str,
    condition: WriteCondition,
    expected: ExpectedWrite,
) -> Result<()> {
    let header = match condition {
        WriteCondition::IsAbsent => "If-None-Match",
        WriteCondition::HasEtag(_) => "If-Match",
    };
    let request = put_request(scratch, &Vec::new(), EcsFormat::Released, condition);

    match (io.send(request).await?, expected) {
        (WriteStatus::Done, ExpectedWrite::Refused) => {
            Err(unsafe_store(&format!("ignores {header}")))
        }
        (WriteStatus::Conflict(_) | WriteStatus::Absent(_), ExpectedWrite::Accepted) => {
            Err(unsafe_store(&format!(
                "refused a write although its {header} condition was met"
            )))
        }
        (WriteStatus::Unknown(problem), _) if problem.cause == Cause::Unreachable => {
            let blocked = Problem {
                cause: Cause::Cors,
                ..problem
            };
            Err(blocked.with_remedy(
                "Unless the network failed, allow PUT and DELETE with any header in the bucket's \
                 CORS rule.",
            ))
        }
        (WriteStatus::Unknown(problem), _) => Err(problem),
        _ => Ok(()),
    }
}

fn unsafe_store(fault: &str) -> Problem {
    Problem::refused(
        format!("the object store {fault}, so commits to it are not safe"),
        "Use an object store that enforces conditional writes, or a REST catalog.",
    )
}
