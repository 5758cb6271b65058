//! Derives the request for a diagnosis from the route and the pinned snapshot.

use icesonde_core::catalog::FolderSharing;
use icesonde_core::selection::FileScope;
use icesonde_protocol::diagnosis::{AnalysisRequest, Topic};
use leptos::prelude::*;

use super::{
    AnswerContext, FollowState, LoadState, QueryState, Router, TableState, TaskSlot,
    folder_sharing, table_identity,
};

/// Returns the request for one topic, which is `None` while manifests are being read.
pub fn use_analysis_request(topic: Topic) -> Memo<Option<AnalysisRequest>> {
    let router = Router::get();
    let table = TableState::get();
    let session = QueryState::get().session;
    let shown_ms = AnswerContext::get().diagnosis_now_ms();
    let checked_ms = FollowState::get().checked_ms;

    Memo::new(move |_| {
        // A writer may well have committed since the table was read.
        let now_ms = if topic == Topic::Writers {
            checked_ms.get()
        } else {
            shown_ms
        };

        // These are about the metadata files alone, and so wait for no snapshot.
        let mut scope = FileScope::default();
        if !matches!(topic, Topic::Activity | Topic::MetadataLog) {
            scope = table.scope()?;
            if table.load_state.get() == LoadState::Running {
                return None;
            }
        }
        if matches!(
            topic,
            Topic::Health | Topic::Columns | Topic::Timeline | Topic::SnapshotTree
        ) {
            scope = FileScope {
                snapshot: scope.snapshot,
                ..FileScope::default()
            };
        }

        let route = router.route.read();
        Some(AnalysisRequest {
            topic,
            scope,
            options: route.parameters.options.clone(),
            identity: table_identity(&session.read_value(), &route.statement_target, now_ms),
        })
    })
}

/// Does as [`use_analysis_request`], for a view that shows statements.
///
/// Statements that delete files wait until the catalog's other tables have been checked.
pub fn use_checked_analysis_request(topic: Topic) -> Memo<Option<AnalysisRequest>> {
    let request = use_analysis_request(topic);
    let session = QueryState::get().session.get_value();
    let may_delete_files = matches!(topic, Topic::Health | Topic::Retention | Topic::Storage);
    if session.source.catalog.is_none() || !may_delete_files {
        return request;
    }

    let sharing = RwSignal::new(FolderSharing::Unchecked);
    TaskSlot::new().start(async move { sharing.set(folder_sharing::look_up(&session).await) });
    Memo::new(move |_| {
        let mut request = request.get()?;
        request.identity.sharing = sharing.get();
        Some(request)
    })
}
