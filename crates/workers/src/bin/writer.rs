//! The worker that plans and commits changes. It is downloaded only when the user asks for one.

use icesonde_protocol::message::FromWorker;
use icesonde_transaction::write_env::{MemoryLimits, WriteEnv};
use icesonde_views::ChangeSession;
use icesonde_workers::host::WorkerHost;
use icesonde_workers::port;

fn main() {
    WorkerHost::serve(
        |remote| {
            ChangeSession::new(WriteEnv {
                storage: remote.clone(),
                decoder: remote.clone(),
                catalog_io: remote.clone(),
                queries: remote,
                memory_limits: MemoryLimits::default(),
            })
        },
        |session, id, request| {
            Box::pin(async move {
                let report_progress =
                    |coverage| port::send(&FromWorker::Progress { id, coverage }, &[]);
                session.answer(request, &report_progress).await
            })
        },
    );
}
