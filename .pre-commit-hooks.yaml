# A manifest can read any file of the repository, so both hooks run on every commit.
- id: swc-gen-check
  name: swc-gen check
  description: Reports every mistake in the cluster manifest.
  language: rust
  entry: swc-gen check
  args: [cluster.yaml]
  pass_filenames: false
  always_run: true

- id: swc-gen-golden
  name: swc-gen golden
  description: Fails when the golden trees do not match the cluster manifest.
  language: rust
  entry: swc-gen golden --check
  args: [cluster.yaml, golden]
  pass_filenames: false
  always_run: true
