//! Folders, links and rendered files.

use super::{StepResult, Worker};
use crate::boot::fault::damaged;
use crate::boot::fault::{BootError, Result};
use crate::boot::file_state::FileState;
use crate::boot::write;
use crate::bundle::{Directory, Link, Render, Sha256, Template, template_path};

impl Worker<'_> {
    pub(super) fn directory(&self, directory: &Directory) -> Result<StepResult> {
        let Some(access) = self.access(directory.mode, &directory.owner)? else { return Ok(StepResult::Left) };
        write::ensure_folder(self.root, &directory.path, access)?;
        Ok(StepResult::made(&directory.path, FileState::through(self.root, &directory.path)?))
    }

    pub(super) fn link(&self, link: &Link) -> Result<StepResult> {
        write::ensure_link(self.root, &link.path, &link.target)?;
        Ok(StepResult::made(&link.path, FileState::Link(link.target.clone())))
    }

    pub(super) fn render(&mut self, render: &Render) -> Result<StepResult> {
        let Some(access) = self.access(render.mode, &render.owner)? else { return Ok(StepResult::Left) };
        let template = self.template(&template_path(&render.path))?;
        if !self.holes.can_fill(&template) {
            return Ok(StepResult::Left);
        }
        write::ensure_file(self.root, &render.path, access, &self.holes.fill(&template)?)?;
        Ok(StepResult::made(&render.path, FileState::at(self.root, &render.path)?))
    }

    fn template(&self, path: &str) -> Result<Template> {
        let bytes = match self.baking {
            Some(archive) => archive.files.get(path).cloned(),
            None => self.root.read(path)?,
        };
        let pin = self.plan.files.get(path).and_then(|member| member.sha256);
        // This passes when an update is replacing the bundle under a running task.
        let bytes = bytes.filter(|bytes| pin.is_none_or(|pin| pin == Sha256::of(bytes))).ok_or_else(|| {
            BootError::not_yet(format!("{path} is not the plan's"), "put it back with `swc-boot apply BUNDLE --update`")
        })?;
        Template::parse(&bytes).map_err(|invalid| damaged(invalid.cause).about(path))
    }
}
