# warning[unit-needed] at line 7: this unit loads the modules
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    kernelModules: [dummy]
    units: {systemd-modules-load.service: {masked: true}}
# fix: ["\n    units: {systemd-modules-load.service: {masked: true}}", ""]
