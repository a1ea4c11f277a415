"""The node offers what a real cluster does to the services that run in it."""

import http.client
import json
import ssl

from tests.real_node.bench import container
from tests.support.real_node import ADDRESS
from tests.support.waiting import wait_for


def test_a_pod_and_the_api_server_reach_each_other(node, real):
    serve = "mkdir /www && echo hello > /www/index.html && exec httpd -f -h /www"
    server = container("server") | {"command": ["sh", "-c", serve]}
    real.run("pod", server, automountServiceAccountToken=True)
    node.cluster.kubectl("label", "pod", "pod", "app=web")
    spec = {"selector": {"app": "web"}, "ports": [{"port": 80}]}
    node.cluster.apply(
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": spec}
    )

    through_service = "/api/v1/namespaces/default/services/web/proxy/"
    wait_for(lambda: node.cluster.request("GET", through_service) == (200, "hello\n"), "the page")
    plain_request = "echo 'GET / HTTP/1.0' | nc $KUBERNETES_SERVICE_HOST $KUBERNETES_SERVICE_PORT"
    assert "to an HTTPS server" in node.exec("pod", "sh", "-c", plain_request).stdout
    ca = node.exec("pod", "cat", "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt").stdout
    assert ca == node.cluster.ca.read_text()


def test_the_kubelet_has_a_certificate_from_the_cluster_and_asks_it_about_tokens(node):
    def list_pods(headers):
        tls = ssl.create_default_context(cafile=node.cluster.ca)
        connection = http.client.HTTPSConnection(ADDRESS, 10250, context=tls)
        try:
            node.sandbox.on_network(connection.connect)
            connection.request("GET", "/pods", headers=headers)
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    node.cluster.kubectl("create", "serviceaccount", "lister")
    node.cluster.kubectl("create", "clusterrole", "lister", "--verb=get", "--resource=nodes/pods")
    binding = ("lister", "--clusterrole=lister", "--serviceaccount=default:lister")
    node.cluster.kubectl("create", "clusterrolebinding", *binding)

    def answer_to(account):
        return list_pods({"Authorization": f"Bearer {node.cluster.token('default', account)}"})

    assert list_pods({})[0] == 401
    assert answer_to("default")[0] == 403
    wait_for(lambda: answer_to("lister")[0] == 200, "the role to take hold")
    assert json.loads(answer_to("lister")[1])["kind"] == "PodList"
    assert f"system:node:{node.name}" in {
        entry["user"]["username"] for entry in node.cluster.audit()
    }
