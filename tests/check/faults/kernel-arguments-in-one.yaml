# error[value-invalid] at line 6: two arguments in one word
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    kernelArguments: [intel_iommu=on iommu=pt]
# fix: ["on iommu", "on, iommu"]
