//! Assembling WGSL, and reporting a host's mistakes against the host's own lines.

use std::{error::Error as _, fmt::Write};

use super::Gpu;
use crate::{Error, Result};

/// The text of a file in `shaders/`.
macro_rules! shader {
    ($path:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $path, ".wgsl"))
    };
}
pub(crate) use shader;

/// A module in the making. The host's text goes last, so that a stray brace cannot implicate ours.
#[derive(Clone, Debug, Default)]
pub(crate) struct Wgsl {
    directives: String,
    ours: String,
    host: String,
}

impl Gpu {
    pub fn shader_module(&self, label: &str, module: naga::Module) -> wgpu::ShaderModule {
        let source = wgpu::ShaderSource::Naga(std::borrow::Cow::Owned(module));
        self.device
            .create_shader_module(wgpu::ShaderModuleDescriptor { label: Some(label), source })
    }
}

impl Wgsl {
    pub fn enable(&mut self, extension: &str) -> &mut Self {
        self.directives += &format!("enable {extension};\n");
        self
    }

    pub fn add(&mut self, source: &str) -> &mut Self {
        self.ours += source;
        self.ours.push('\n');
        self
    }

    /// Declares `u32` constants, so that their values are written once, in Rust.
    pub fn constants(&mut self, constants: &[(&str, u32)]) -> &mut Self {
        for (name, value) in constants {
            let _ = writeln!(self.ours, "const {name} = {value}u;");
        }
        self
    }

    pub fn host(&mut self, source: &str) -> &mut Self {
        self.host = source.trim_start_matches('\u{feff}').into();
        self
    }

    pub fn text(&self) -> String {
        [self.directives.as_str(), &self.ours, &self.host].concat()
    }

    /// Parses and validates with every capability; wgpu then checks against the device's.
    pub fn parse(&self) -> Result<naga::Module> {
        use naga::valid::{Capabilities, ValidationFlags, Validator};
        let text = self.text();
        let module = naga::front::wgsl::parse_str(&text).map_err(|error| {
            let labels = error.labels().map(|(_, label)| label).filter(|label| !label.is_empty());
            let message: Vec<_> = [error.message()].into_iter().chain(labels).collect();
            self.blame(&text, &message.join(": "), error.labels().map(|(span, _)| span))
        })?;
        let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
        validator.validate(&module).map_err(|error| {
            let causes = std::iter::successors(error.source(), |&cause| cause.source());
            let message = causes.fold(error.to_string(), |all, cause| format!("{all}: {cause}"));
            // The last span is the narrowest.
            let spans: Vec<_> = error.spans().map(|(span, _)| *span).collect();
            self.blame(&text, &message, spans.into_iter().rev())
        })?;
        Ok(module)
    }

    pub fn compile(&self, gpu: &Gpu, label: &str) -> Result<wgpu::ShaderModule> {
        Ok(gpu.shader_module(label, self.parse()?))
    }

    fn blame(&self, text: &str, message: &str, spans: impl Iterator<Item = naga::Span>) -> Error {
        let host_start = text.len() - self.host.len();
        let starts: Vec<usize> = spans.filter_map(|span| Some(span.to_range()?.start)).collect();
        let line_at = |start: usize| {
            let begin = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
            text[begin..].lines().next().unwrap_or_default().trim()
        };
        match (starts.iter().find(|&&start| start >= host_start), starts.first()) {
            (Some(&start), _) => {
                let line = text[host_start..start].matches('\n').count() as u32 + 1;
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
