// SPDX-License-Identifier: GPL-2.0
/* Takes the one place that qede has for an RDMA driver, and logs who else holds each function. */

#include <linux/module.h>
#include <linux/pci.h>
#include <linux/qed/qede_rdma.h>

static struct qedr_dev *rival_add(struct qed_dev *cdev, struct pci_dev *pdev,
				  struct net_device *ndev)
{
	dev_info(&pdev->dev, "has %u references\n", kref_read(&pdev->dev.kobj.kref));
	return NULL;
}

static struct qedr_driver rival = { .name = KBUILD_MODNAME, .add = rival_add };

static int __init rival_init(void)
{
	return qede_rdma_register_driver(&rival);
}

static void __exit rival_exit(void)
{
	qede_rdma_unregister_driver(&rival);
}

module_init(rival_init);
module_exit(rival_exit);
MODULE_DESCRIPTION("Another RDMA driver for qede, which takes no device");
MODULE_LICENSE("GPL");
