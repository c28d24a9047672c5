# Adds the host's NVIDIA GPUs: docker compose -f compose.yaml -f compose.gpu.yaml up -d
services:
  assay:
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu, compute, utility]
