//! The GitHub App: webhooks, the job queue and workers.
