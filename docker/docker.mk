.PHONY: docker-up docker-down docker-test

docker-up: ## start ZooKeeper and three nodes in Docker, on 127.0.0.1:7420 to 7422
	@docker/cluster.sh up

docker-down: ## remove them, and keep their saved data
	@docker/cluster.sh down

docker-test: ## start a second such cluster, write from the host, kill the leader, restart all, and read
	@$(INSTALL_PACKAGES) build docker
	+@$(PARALLEL_MAKE) $(OUT)/zcache
	@docker/cluster.sh test $(abspath $(OUT))/zcache
