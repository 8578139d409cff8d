//! Swapping in new models or a new configuration, all or nothing.

use std::sync::Arc;

use super::Service;
use super::catalog::Catalog;
use crate::config::Config;
use crate::domain::pattern::BadPattern;
use crate::storage::models::Watcher;

#[derive(Debug, thiserror::Error)]
pub enum ReloadError {
    #[error("it has no keys, which would open every route; restart the service if that is meant")]
    KeysRemoved,
    #[error(transparent)]
    Pattern(#[from] BadPattern),
}

impl Service {
    /// Looks for changed model files. Returns what is wrong with those that could not be loaded,
    /// whose earlier models go on serving.
    pub fn reload_models(&self) -> Vec<String> {
        let mut watcher = self.watcher.lock();
        let poll = watcher.poll();
        let mut failures: Vec<_> = poll.failures.iter().map(ToString::to_string).collect();
        if poll.changed {
            match self.swap_catalog(self.catalog().config.clone(), &watcher) {
                Ok(()) => self.metrics.model_reloads.inc(),
                Err(cause) => failures.push(cause.to_string()),
            }
            self.log_models(&watcher);
        }
        for cause in &failures {
            tracing::error!(
                cause,
                "a model was not loaded; the earlier one, if any, goes on serving"
            );
            self.metrics.model_reload_failures.inc();
        }
        failures
    }

    /// Takes the keys, sites, segments and `[openrtb]` of `new`. The rest waits for a restart.
    pub fn reload_config(&self, new: Config) -> Result<(), ReloadError> {
        let watcher = self.watcher.lock();
        let Config { auth, sites, site_auth, openrtb, .. } = new;
        let config =
            Config { auth, sites, site_auth, openrtb, ..Config::clone(&self.catalog().config) };
        if config.key_count() == 0 && !self.catalog().access.is_open() {
            return Err(ReloadError::KeysRemoved);
        }
        self.swap_catalog(Arc::new(config), &watcher)
    }

    fn swap_catalog(&self, config: Arc<Config>, watcher: &Watcher) -> Result<(), ReloadError> {
        self.catalog.store(Arc::new(Catalog::new(config, &self.store, &watcher.serving())?));
        Ok(())
    }

    fn log_models(&self, watcher: &Watcher) {
        for serving in watcher.serving() {
            let (site, version) = (&serving.model.site, &serving.model.version);
            if self.catalog().site(site).is_some() {
                tracing::info!(site, version, "serving a model");
            } else {
                tracing::warn!(site, version, "a model is not served: its site is not configured");
            }
        }
    }
}
