//! Some stores answer 200 to a condition that they ignore, and then the later of two commits silently undoes the other.

use icesonde_core::{Cause, Problem, Result};
use uuid::Uuid;

use super::objects::{EcsFormat, hidden_etag, put};
use crate::catalog_io::CatalogIo;
use crate::write_request::{WriteCondition, WriteRequest, WriteStatus};

/// `If-Match` on a missing key is not tried: MinIO lets that pass.
pub(super) async fn check_conditional_writes(io: &dyn CatalogIo, root: &str) -> Result<()> {
    let name = format!(".icesonde-probe-{}", Uuid::new_v4());
    let proof = try_conditions(io, &format!("{root}/{name}")).await;
    if !proof
        .as_ref()
        .is_err_and(|problem| matches!(problem.cause, Cause::Cors | Cause::Denied))
    {
        // Keys that may not delete can still commit, and leave a few bytes behind.
        drop(io.delete(root, &name).await);
    }
    proof
}

async fn try_conditions(io: &dyn CatalogIo, scratch: &str) -> Result<()> {
    let expect = async |condition: WriteCondition, holds: bool| {
        let header = if condition == WriteCondition::IsAbsent {
            "If-None-Match"
        } else {
            "If-Match"
        };
        let unsafe_store = |what| {
            Problem::refused(
                format!("the store {what}, so commits to it are not safe"),
                "Use a store that enforces conditional writes, or a REST catalog.",
            )
        };
        match io.send(put(scratch, &Vec::new(), EcsFormat::Released, condition)).await? {
            WriteStatus::Done if !holds => Err(unsafe_store(format!("ignores {header}"))),
            WriteStatus::Conflict(_) | WriteStatus::Absent(_) if holds => {
                Err(unsafe_store(format!("refused a write though its {header} held")))
            }
            WriteStatus::Unknown(problem) if problem.cause == Cause::Unreachable => {
                Err(Problem { cause: Cause::Cors, ..problem }.remedy(
                    "Unless the network failed, allow PUT and DELETE with any header in the bucket's CORS rule.",
                ))
            }
            WriteStatus::Unknown(problem) => Err(problem),
            _ => Ok(()),
        }
    };
    expect(WriteCondition::IsAbsent, true).await?;
    expect(WriteCondition::IsAbsent, false).await?;
    let first = io
        .ask(WriteRequest::Get {
            location: scratch.to_owned(),
        })
        .await?
        .and_then(|response| response.version);
    let first = WriteCondition::HasEtag(first.ok_or_else(|| hidden_etag(scratch))?);
    expect(first.clone(), true).await?;
    expect(first, false).await
}
