//! The engine worker, which holds the open tables.

use icesonde_protocol::message::FromWorker;
use icesonde_views::{EngineSession, warm_up_engine};
use icesonde_workers::host::WorkerHost;
use icesonde_workers::port;

fn main() {
    WorkerHost::serve(
        |remote| EngineSession::new(remote.clone(), remote),
        |session, id, request| {
            Box::pin(async move {
                let report_progress =
                    |coverage| port::send(&FromWorker::Progress { id, coverage }, &[]);
                session.answer(request, &report_progress).await
            })
        },
    );
    wasm_bindgen_futures::spawn_local(async {
        warm_up_engine().await;
    });
}
