//! Linking WGSL modules, and reporting a host's mistakes against the host's own lines.
//!
//! A line `#import NAME` names a file in `shaders/`, or a module that a [`Linker`] was given:
//! `generated/*` is written in Rust, `chosen/*` is one of several files, and `host` is the host's.

use std::{borrow::Cow, collections::BTreeMap, error::Error as _};

use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

use super::{Gpu, GroupNumbers, library::FILES};
use crate::{Error, Result};

const HOST: &str = "host";

/// The modules that depend on Rust's constants or on the host's choices.
#[derive(Clone, Debug)]
pub(crate) struct Linker {
    modules: BTreeMap<&'static str, String>,
    numbers: GroupNumbers,
}

impl Linker {
    pub fn new() -> Self {
        Self { modules: BTreeMap::new(), numbers: GroupNumbers::USUAL }
    }

    /// Places the groups of passes, which name theirs as `RT_PASS_GROUP`.
    pub fn pass_groups(self, numbers: GroupNumbers) -> Self {
        Self { numbers, ..self }.constants("generated/pass", &[("RT_PASS_GROUP", numbers.own)])
    }

    pub fn define(mut self, name: &'static str, source: impl Into<String>) -> Self {
        self.modules.insert(name, source.into());
        self
    }

    /// Makes `name` stand for `file`.
    pub fn choose(self, name: &'static str, file: &str) -> Self {
        self.define(name, format!("#import {file}"))
    }

    /// Defines a module of `u32` constants, so that their values are written once, in Rust.
    pub fn constants(self, name: &'static str, constants: &[(&str, u32)]) -> Self {
        let lines = constants.iter().map(|(name, value)| format!("const {name} = {value}u;\n"));
        self.define(name, lines.collect::<String>())
    }

    pub fn host(self, source: &str) -> Self {
        self.define(HOST, source.trim_start_matches('\u{feff}'))
    }

    /// # Panics
    /// If there is no such module, which is a mistake in one of our shaders.
    pub fn module(&self, name: &str) -> &str {
        let file = || FILES.iter().find(|(file, _)| *file == name).map(|(_, source)| *source);
        let found = self.modules.get(name).map(String::as_str).or_else(file);
        found.unwrap_or_else(|| panic!("there is no shader module {name}"))
    }

    /// Joins `root` and all that it imports. The host's text goes last, so that a stray brace in
    /// it is not reported in ours.
    pub fn link(&self, root: &str) -> Source {
        let (mut directives, mut body, mut host) = (String::new(), String::new(), "");
        let (mut names, mut next) = (vec![root], 0);
        while let Some(&name) = names.get(next) {
            next += 1;
            if name == HOST {
                host = self.module(HOST);
                continue;
            }
            for line in self.module(name).lines() {
                if let Some(import) = line.strip_prefix("#import ") {
                    names.extend((!names.contains(&import)).then_some(import));
                } else {
                    let part =
                        if line.starts_with("enable ") { &mut directives } else { &mut body };
                    part.extend([line, "\n"]);
                }
            }
        }
        let host_start = directives.len() + body.len();
        Source { text: directives + &body + host, host_start, numbers: self.numbers }
    }
}

/// A whole shader's text.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub text: String,
    host_start: usize,
    numbers: GroupNumbers,
}

/// A shader on the device, and what naga knows of it.
#[derive(Debug)]
pub(crate) struct Shader {
    pub raw: wgpu::ShaderModule,
    pub(super) module: naga::Module,
    pub(super) info: ModuleInfo,
    /// Where the host's text begins in the source.
    pub(super) host_start: usize,
    pub numbers: GroupNumbers,
    pub(super) dynamic_uniform: Option<&'static str>,
}

impl Shader {
    /// Has the uniform with this name take its offset with each dispatch.
    pub fn with_dynamic_offset(self, name: &'static str) -> Self {
        Self { dynamic_uniform: Some(name), ..self }
    }
}

impl Source {
    /// Parses and validates with every capability; wgpu then checks against the device's.
    pub fn parse(&self) -> Result<(naga::Module, ModuleInfo)> {
        let module = naga::front::wgsl::parse_str(&self.text).map_err(|error| {
            let labels = error.labels().map(|(_, label)| label).filter(|label| !label.is_empty());
            let message: Vec<_> = [error.message()].into_iter().chain(labels).collect();
            self.error(&message.join(": "), error.labels().map(|(span, _)| span))
        })?;
        let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
        let info = validator.validate(&module).map_err(|error| {
            let causes = std::iter::successors(error.source(), |&cause| cause.source());
            let message = causes.fold(error.to_string(), |all, cause| format!("{all}: {cause}"));
            // The last span is the narrowest.
            let spans: Vec<_> = error.spans().map(|(span, _)| *span).collect();
            self.error(&message, spans.into_iter().rev())
        })?;
        Ok((module, info))
    }

    pub fn compile(&self, gpu: &Gpu, label: &str) -> Result<Shader> {
        let (module, info) = self.parse()?;
        let source = match gpu.backend {
            wgpu::Backend::BrowserWebGpu => wgpu::ShaderSource::Wgsl(Cow::Borrowed(&self.text)),
            _ => wgpu::ShaderSource::Naga(Cow::Owned(module.clone())),
        };
        let descriptor = wgpu::ShaderModuleDescriptor { label: Some(label), source };
        Ok(Shader {
            raw: gpu.device.create_shader_module(descriptor),
            module,
            info,
            host_start: self.host_start,
            numbers: self.numbers,
            dynamic_uniform: None,
        })
    }

    /// Quotes the first of `spans` that lies in the host's text, or else the first of all.
    fn error(&self, message: &str, spans: impl Iterator<Item = naga::Span>) -> Error {
        let Self { text, host_start, .. } = self;
        let starts: Vec<usize> = spans.filter_map(|span| Some(span.to_range()?.start)).collect();
        let line_at = |start: usize| {
            let begin = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
            text[begin..].lines().next().unwrap_or_default().trim()
        };
        match (starts.iter().find(|&start| start >= host_start), starts.first()) {
            (Some(&start), _) => {
                let line = text[*host_start..start].matches('\n').count() as u32 + 1;
                let report = format!("line {line}: {message}\n    {}", line_at(start));
                Error::Shader { line: Some(line), report }
            }
            (None, Some(&start)) => Error::Shader {
                line: None,
                report: format!("{message}\n    in: {}", line_at(start)),
            },
            (None, None) => Error::Shader { line: None, report: message.into() },
        }
    }
}
